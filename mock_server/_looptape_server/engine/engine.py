"""Route each request to what answers it."""

import os

from msgspec.structs import replace

from _looptape_server.engine.model_call import ModelCall
from _looptape_server.engine.other_request import OtherRequest
from _looptape_server.engine.state import State
from _looptape_server.model.http import HttpRequest, HttpResponse, Relay
from _looptape_server.providers.registry import find_route
from _looptape_server.wire.json_values import decode_or


def handle(state: State, request: HttpRequest) -> HttpResponse | Relay:
    """Answer a request, or return it as a `Relay` if it has to go upstream."""
    with state.lock:
        if state.recorder:  # A tool may have set a credential since the server started.
            state.player.scrubber.learn_environment(os.environ)
        state.player.scrubber.learn(request.headers.items())
        route = find_route(request, state.player.cassette.provider)
        state.player.scrubber.learn_value(route.key_in_query)
        if route.api and not state.recorder and state.exchanges.has_route(route.proper):
            route = replace(route, api=None)  # Earlier versions recorded a call without `/v1` as an exchange.
        if not route.api:  # A model call learns from its body once it has parsed it.
            state.player.scrubber.learn_fields(decode_or(request.body, None))
        response = ModelCall(state, route, route.api).run() if route.api else OtherRequest(state, route).run()
    if route.cloud and route.cloud.adapt and isinstance(response, HttpResponse) and not response.streamed:
        return route.cloud.adapt(response)
    return response
