"""The fields of OpenAI's requests and responses that the scrubber has to know."""

from looptape.mock_server.redaction.fields import Field, SecretFields

SECRET_FIELDS = SecretFields(
    credentials=(
        # An MCP server as a tool, and as an agent's transport
        Field("authorization", of_type="mcp"),
        Field("headers.*", of_type="mcp"),
        Field("authorization", of_type="http", beside="server_url"),
        Field("headers.*", of_type="http", beside="server_url"),
        Field("env.*", of_type="stdio"),
        # A container's network policy, and a hosted environment
        Field("domain_secrets.*.value"),
        Field("env.*", of_type="openai_hosted"),
        # A vault's credentials
        Field("token", of_type="static_bearer"),
        Field("access_token", of_type="mcp_oauth"),
        Field("refresh.refresh_token", of_type="mcp_oauth"),
        Field("client_secret", of_type="client_secret_basic"),
        Field("client_secret", of_type="client_secret_post"),
        Field("secret_value", of_type="environment_variable"),
        # Azure's `data_sources`, with their embedding dependencies, and the preview's flat form of them
        Field("authentication.key"),
        Field("authentication.connection_string"),
        Field("authentication.encoded_api_key"),
        Field("authentication.access_token"),
        Field("authentication.password"),
        Field("key", beside="indexName"),
        Field("embeddingKey"),
        Field("embedding_key"),
        Field("connectionString", beside="databaseName"),
        # What the API hands out: a webhook's secret, a client's secret, and a new key. Others are known by their shape.
        Field("signing_secret"),
        Field("client_secret", beside="expires_at"),
        Field("client_secret.value"),
        Field("value", beside="redacted_value"),
        Field("api_key.value"),
    ),
    opaque=(Field("encrypted_content"), Field("encrypted_edit_state")),
    schema_keys=("parameters", "schema", "input_schema", "output_schema"),
)
