"""The fields of Anthropic's requests and responses that the scrubber has to know."""

from looptape.mock_server.redaction.fields import Field, SecretFields

SECRET_FIELDS = SecretFields(
    credentials=(
        # An MCP server, and a session's repository
        Field("authorization_token"),
        # A vault's credentials
        Field("token", of_type="static_bearer"),
        Field("access_token", of_type="mcp_oauth"),
        Field("refresh.refresh_token", of_type="mcp_oauth"),
        Field("client_secret", of_type="client_secret_basic"),
        Field("client_secret", of_type="client_secret_post"),
        Field("secret_value", of_type="environment_variable"),
        # A bundle's credentials
        Field("password", of_type="basic"),
        Field("headers.*.value", of_type="bearer"),
        Field("key", of_type="gcp_service_account_key"),
        Field("private_key", of_type="oauth2_jwt_bearer"),
        # A telemetry destination
        Field("headers.*", beside="workspaces"),
        # What the API hands out
        Field("signing_secret"),
        Field("tunnel_token"),
        Field("secret", of_type="work"),
    ),
    opaque=(
        Field("signature"),
        Field("data", of_type="redacted_thinking"),
        Field("encrypted_content"),
        Field("encrypted_index"),
        Field("encrypted_stdout"),
        Field("fallback_credit_token"),
    ),
    schema_keys=("input_schema", "schema"),
)
