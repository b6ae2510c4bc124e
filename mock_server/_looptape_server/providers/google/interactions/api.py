"""Gather the parts of Interactions into an `Api`."""

from functools import partial

from _looptape_server.model.blocks import blocks_of
from _looptape_server.providers.google import urls
from _looptape_server.providers.google.api import PROVIDER, oddities
from _looptape_server.providers.google.interactions import errors, request, response, steps, stream, usage
from _looptape_server.providers.google.interactions.rules import RULES
from _looptape_server.providers.interface import Api, Capabilities

INTERACTIONS = Api(
    name=request.NAME,
    title="Interactions",
    provider=PROVIDER,
    capabilities=Capabilities(
        thinking=True,
        error_flag="is_error",
        passing_statuses=(409, 429, 500, 502, 503, 504),
        closing_events=lambda request: stream.CLOSING_EVENTS,
        will_think=request.shows_thoughts,
        stream_forms=stream.FORMS,
        respells_events=False,
        oddities=oddities,
        failed=response.failed,
        stop_reasons=response.STOP_REASONS,
        no_credit=errors.NO_CREDIT,
    ),
    path="/v1/interactions",
    url_fields=urls.interaction_fields,
    history_key="input",
    read=request.read,
    blocks=partial(blocks_of, describe=steps.describe),
    rules=RULES,
    too_long=errors.too_long,
    caching=usage.CACHING,
    normalize=steps.normalize,
    transport_keys=("stream", urls.VERTEX),
    unseen_fields=("labels", "webhook_config"),
    continuation_keys=(request.PREVIOUS,),
    stored_history=request.stored_history,
    detach=request.detach,
    response_ids=response.ids,
    background=response.BACKGROUND,
    render=response.render,
    stream=stream.stream,
    codec=stream.CODEC,
    write_usage=usage.write,
    complete_error=errors.complete,
    error_event=errors.EVENT,
    fold=stream.fold,
    ends_stream=stream.ends_stream,
    output=steps.output,
    slots=response.slots,
    stop_reason=response.stop_reason,
    read_usage=usage.read,
    itemize=usage.itemize,
)
