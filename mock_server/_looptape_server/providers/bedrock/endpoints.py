"""Token counts."""

from _looptape_server.model.conversation import RequestContext
from _looptape_server.providers.bedrock.request import read
from _looptape_server.providers.endpoints import EndpointRequest, EndpointTable
from _looptape_server.usage import tokens
from _looptape_server.wire.json_values import JsonObject, as_object

endpoints = EndpointTable()


@endpoints.at("POST /model/{name}/count-tokens")
def count_tokens(request: EndpointRequest, model: str) -> JsonObject:
    call = as_object(as_object(request.body.get("input")).get("converse"))
    conversation = read({**call, "model": model}, RequestContext(request.http.headers, request.memory))
    return {"inputTokens": tokens.input_tokens(conversation)}
