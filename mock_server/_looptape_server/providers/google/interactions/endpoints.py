"""Get, cancel and delete a stored interaction, on the Developer API and on Vertex AI."""

from _looptape_server.model.http import HttpResponse
from _looptape_server.model.memory import ServedReply
from _looptape_server.providers.endpoints import EndpointError, EndpointRequest, EndpointTable
from _looptape_server.providers.google.interactions import errors
from _looptape_server.providers.google.interactions.request import served_interaction
from _looptape_server.providers.google.interactions.response import without_result
from _looptape_server.providers.google.interactions.steps import input_steps
from _looptape_server.providers.google.interactions.stream import CODEC, stream
from _looptape_server.wire.json_values import JsonObject, as_object

endpoints = EndpointTable()


def _served(request: EndpointRequest, id: str) -> ServedReply:
    served = served_interaction(request.memory, id)
    if not (served and served.stored):
        raise EndpointError(404, errors.NOT_FOUND, code="not_found")
    return served


@endpoints.at("GET /{name}/interactions/{id}")
def get_interaction(request: EndpointRequest, root: str, id: str) -> JsonObject | HttpResponse:
    """Return an interaction, or its events. One that runs in the background has finished when it is first asked for."""
    served, query = _served(request, id), request.query
    response = served.result or served.response
    if query.get("stream") != "true":
        return {**response, "input": input_steps(served.request)} if query.get("include_input") == "true" else response
    events = stream(response, {"background": True})
    if last := query.get("last_event_id"):
        ids = [as_object(event).get("event_id") for event in events]
        if last not in ids:
            raise EndpointError(400, f"The interaction has no event with the id '{last}'.", code=errors.INVALID)
        events = events[ids.index(last) + 1 :]
    return HttpResponse(200, {"content-type": CODEC.content_type}, CODEC.encode(events), streamed=True)


@endpoints.at("POST /{name}/interactions/{id}/cancel")
def cancel_interaction(request: EndpointRequest, root: str, id: str) -> JsonObject:
    served = _served(request, id)
    if served.request.get("background") is not True:
        raise EndpointError(400, "Only a background interaction can be cancelled.", code=errors.INVALID)
    return without_result(served.response, "cancelled") if served.result else served.response


@endpoints.at("DELETE /{name}/interactions/{id}")
def delete_interaction(request: EndpointRequest, root: str, id: str) -> JsonObject:
    _served(request, id).stored = False
    return {}
