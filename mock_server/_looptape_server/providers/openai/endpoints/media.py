"""Images, speech and transcription. Each gets a small fixed answer in the format that was asked for."""

import io
import wave
from base64 import b64decode, b64encode
from collections.abc import Collection

from _looptape_server.model.http import HttpResponse
from _looptape_server.providers.endpoints import EndpointError, EndpointRequest, EndpointTable
from _looptape_server.providers.openai.endpoints import limits
from _looptape_server.providers.openai.values import missing_parameter
from _looptape_server.usage import tokens
from _looptape_server.wire.events import Event, slice_words
from _looptape_server.wire.json_values import JsonObject, as_text

endpoints = EndpointTable()

_MAX_IMAGES = 10
_MAX_PARTIAL_IMAGES = 3
_WORDS = ("This", "is", "a", "test", "transcript.")
_TRANSCRIPT = " ".join(_WORDS)
_SECONDS = len(_WORDS)
_TEXT_FORMATS = {
    "text": f"{_TRANSCRIPT}\n",
    "srt": f"1\n00:00:00,000 --> 00:00:{_SECONDS:02},000\n{_TRANSCRIPT}\n\n",
    "vtt": f"WEBVTT\n\n00:00:00.000 --> 00:00:{_SECONDS:02}.000\n{_TRANSCRIPT}\n\n",
}

_SAMPLE_RATE = 24_000
_PCM = bytes(2 * _SAMPLE_RATE // 10)


def _fields(request: EndpointRequest, *required: str) -> JsonObject:
    """Return the fields of a JSON body or a form, or raise a 400. A file's field holds its name."""
    fields: JsonObject = {}
    if request.http.headers.get("content-type", "").startswith("multipart/"):
        for part in request.http.form_parts():
            value = part.filename or part.content.decode(errors="replace")
            if part.name.endswith("[]"):
                fields.setdefault(part.name, []).append(value)
            else:
                fields[part.name] = value
    else:
        fields = request.body
    for key in required:
        if not fields.get(key):
            raise missing_parameter(key)
    return fields


def _choice(fields: JsonObject, key: str, choices: Collection[str], default: str) -> str:
    """Return a field's value as text, or raise a 400 if it is none of the choices."""
    value = default if fields.get(key) is None else str(fields[key])
    if value not in choices:
        raise EndpointError(400, f"Invalid value for '{key}'. Supported values are: {', '.join(choices)}.", key)
    return value


def _count(fields: JsonObject, key: str, least: int, most: int) -> int:
    return int(_choice(fields, key, [str(n) for n in range(least, most + 1)], str(least)))


def _is_streamed(fields: JsonObject) -> bool:
    return fields.get("stream") in (True, "true")


def _usage(given: object) -> JsonObject:
    used = tokens.estimate(given)
    return {"input_tokens": used, "output_tokens": 1, "total_tokens": used + 1}


@endpoints.at("POST /v1/images/generations")
def generate_image(request: EndpointRequest) -> JsonObject | list[Event]:
    return _images(request, _fields(request, "prompt"), "image_generation")


@endpoints.at("POST /v1/images/edits")
def edit_image(request: EndpointRequest) -> JsonObject | list[Event]:
    return _images(request, _fields(request, "prompt"), "image_edit")


@endpoints.at("POST /v1/images/variations")
def vary_image(request: EndpointRequest) -> JsonObject | list[Event]:
    return _images(request, _fields(request, "image"), "image_edit")


@endpoints.at("GET /v1/images/sample.png")
def download_image(request: EndpointRequest) -> HttpResponse:
    """Serve the image that an answer's `url` leads to."""
    return HttpResponse(200, {"content-type": "image/png"}, [IMAGES["png"]])


def _images(request: EndpointRequest, fields: JsonObject, event_prefix: str) -> JsonObject | list[Event]:
    limits.check_image(fields)
    file_format = _choice(fields, "output_format", IMAGES, "png")
    encoded = b64encode(IMAGES[file_format]).decode()
    usage = _usage(fields.get("prompt", ""))
    usage["input_tokens_details"] = {"text_tokens": usage["input_tokens"], "image_tokens": 0}
    settings = {key: as_text(fields.get(key)) or "auto" for key in ("background", "quality", "size")}

    if _is_streamed(fields):
        image = {"b64_json": encoded, "created_at": request.now, "output_format": file_format, **settings}
        partial = [
            {"type": f"{event_prefix}.partial_image", **image, "partial_image_index": index}
            for index in range(_count(fields, "partial_images", 0, _MAX_PARTIAL_IMAGES))
        ]
        return [*partial, {"type": f"{event_prefix}.completed", **image, "usage": usage}]

    forms = {"url": f"http://{request.http.headers.get('host')}/v1/images/sample.png", "b64_json": encoded}
    model = as_text(fields.get("model"))
    if model or fields.get("response_format"):  # The default model has changed over time, so it gets both forms.
        form = _choice(fields, "response_format", forms, "url" if model.startswith("dall-e") else "b64_json")
        forms = {form: forms[form]}
    data = [forms] * _count(fields, "n", 1, _MAX_IMAGES)
    return {"created": request.now, "data": data, "output_format": file_format, "usage": usage}


@endpoints.at("POST /v1/audio/speech")
def speech(request: EndpointRequest) -> HttpResponse | list[Event]:
    fields = _fields(request, "input", "voice")
    limits.check_speech(fields)
    media_type, sound = SOUNDS[_choice(fields, "response_format", SOUNDS, "mp3")]
    if fields.get("stream_format") != "sse":
        return HttpResponse(200, {"content-type": media_type}, [sound])
    return [
        {"type": "speech.audio.delta", "audio": b64encode(sound).decode()},
        {"type": "speech.audio.done", "usage": _usage(fields["input"])},
    ]


@endpoints.at("POST /v1/audio/transcriptions")
@endpoints.at("POST /v1/audio/translations")
def transcribe(request: EndpointRequest) -> JsonObject | HttpResponse | list[Event]:
    fields = _fields(request, "file")
    limits.check_transcription(fields, request.http.form_parts())
    form = _choice(fields, "response_format", ("json", "verbose_json", "diarized_json", *_TEXT_FORMATS), "json")
    span = {"start": 0.0, "end": float(_SECONDS), "text": _TRANSCRIPT}
    turn = {"type": "transcript.text.segment", "id": "seg_0", "speaker": "A", **span}

    if _is_streamed(fields) and fields.get("model") != "whisper-1":  # Whisper ignores `stream`.
        delta = {"type": "transcript.text.delta", "delta": slice_words(_TRANSCRIPT)}
        return [turn if form == "diarized_json" else delta, {"type": "transcript.text.done", "text": _TRANSCRIPT}]
    if form in _TEXT_FORMATS:
        return HttpResponse(200, {"content-type": "text/plain; charset=utf-8"}, [_TEXT_FORMATS[form].encode()])

    answer: JsonObject = {"text": _TRANSCRIPT, "usage": {"type": "duration", "seconds": _SECONDS}}
    if form == "diarized_json":
        answer |= {"task": "transcribe", "duration": span["end"], "segments": [turn]}
    if form == "verbose_json":
        scores = dict.fromkeys(("avg_logprob", "compression_ratio", "no_speech_prob", "temperature"), 0.0)
        segment = {"id": 0, "seek": 0, "tokens": [], **span, **scores}
        answer |= {"language": "english", "duration": span["end"], "segments": [segment]}
        if "word" in fields.get("timestamp_granularities[]", ()):
            answer["words"] = [{"word": word, "start": n, "end": n + 1} for n, word in enumerate(_WORDS)]
    return answer


def _wav() -> bytes:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(_SAMPLE_RATE)
        file.writeframes(_PCM)
    return buffer.getvalue()


IMAGES = {
    "png": b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg=="),
    "jpeg": b64decode(
        "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAgGBgcGBQgHBwcJCQgKDBQNDAsLDBkSEw8UHRofHh0aHBwgJC4nICIsIxwcKDcpLDAxNDQ0Hyc5"
        "PTgyPC4zNDL/wAALCAABAAEBAREA/8QAFAABAAAAAAAAAAAAAAAAAAAAAP/EABQQAQAAAAAAAAAAAAAAAAAAAAD/2gAIAQEAAD8AP//Z"
    ),
    "webp": b64decode("UklGRh4AAABXRUJQVlA4TBEAAAAvAAAAAAdQwAIWsP+BiOh/AAA="),
    "gif": b64decode("R0lGODdhAQABAIEAAICAgAAAAAAAAAAAACwAAAAAAQABAAAIBAABBAQAOw=="),
    "svg": b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"><path d="M0 0h1v1H0z" fill="grey"/></svg>',
}

SOUNDS = {
    "mp3": ("audio/mpeg", 5 * bytes.fromhex("fff314c4").ljust(24, b"\0")),
    "opus": (
        "audio/opus",
        b64decode(
            "T2dnUwACAAAAAAAAAAAAAAAAAAAAAENewaEBE09wdXNIZWFkAQE4AcBdAAAAAABPZ2dTAAAAAAAAAAAAAAAAAAABAAAA88vQ2wEWT3B1"
            "c1RhZ3MGAAAAZmZtcGVnAAAAAE9nZ1MABPgTAAAAAAAAAAAAAAIAAAAa/2boBgcGBgYGBggL5LmgvIQIB8azDsYIB8azDsYIB8azDsYI"
            "B8azDsYIB8azDsY="
        ),
    ),
    "aac": ("audio/aac", 4 * bytes.fromhex("fff15840017ffc01182007")),
    "flac": (
        "audio/flac",
        b64decode(
            "ZkxhQwAAACIJAAkAAAALAAAMBdwA8AAACWDnCTh7JO6yjCG2DlubZjnvhAAADgYAAABmZm1wZWcAAAAA//hHCACyAAAAy1L/+GcIAV9W"
            "AAAAPzY="
        ),
    ),
    "wav": ("audio/wav", _wav()),
    "pcm": ("audio/pcm", _PCM),
}
"""Each with its media type."""
