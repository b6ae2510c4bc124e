"""What OpenAI's other endpoints refuse, going by its SDK's documentation and by public reports.

A limit that depends on the model applies only to OpenAI's own names, since other servers share these paths.
"""

import re
from pathlib import PurePosixPath
from typing import Any

from _looptape_server.checks.rules import Finding
from _looptape_server.model.http import FormPart
from _looptape_server.providers.endpoints import EndpointError
from _looptape_server.providers.openai import findings
from _looptape_server.usage import tokens
from _looptape_server.wire.json_values import JsonObject, as_list, as_object, as_text

_GPT_IMAGE = re.compile(r"gpt-image-|chatgpt-image-")
_FIXED_SIZES = re.compile(r"gpt-image-1\b")
_SIZES = ("1024x1024", "1024x1536", "1536x1024", "auto")
_SIZE = re.compile(r"(\d{1,5})x(\d{1,5})")
_FEWER_QUALITIES = re.compile(r"gpt-image-(1\b|2(-|$))")
_QUALITIES = ("low", "medium", "high", "auto")

_SPEECH = re.compile(r"tts-1|gpt-4o-mini-tts")
_VOICES = tuple("alloy ash ballad coral echo fable onyx nova sage shimmer verse marin cedar".split())
_TRANSCRIBES = re.compile(r"whisper-1$|gpt-(4o-(mini-)?)?transcribe")
_AUDIO_FORMATS = ["flac", "m4a", "mp3", "mp4", "mpeg", "mpga", "oga", "ogg", "wav", "webm"]

_DIMENSIONS = {"text-embedding-3-small": 1536, "text-embedding-3-large": 3072, "text-embedding-ada-002": None}
_MAX_INPUT_TOKENS = 8192
_MAX_REQUEST_TOKENS = 300_000
_ESTIMATE_MARGIN = 1.25

_PURPOSES = ("fine-tune", "assistants", "batch", "user_data", "vision", "evals")


def check_image(fields: JsonObject) -> None:
    """Check a request to generate or edit an image."""
    model = as_text(fields.get("model"))
    if not _GPT_IMAGE.match(model):
        return
    for key in ("response_format", "style"):
        if fields.get(key) is not None:
            raise _refusal(findings.unknown((key,), ""))
    _check_length(fields, "prompt", 32_000)
    _check_choice(fields, "quality", _QUALITIES if _FEWER_QUALITIES.match(model) else (*_QUALITIES, "xhigh", "max"))
    _check_choice(fields, "background", ("transparent", "opaque", "auto"))
    _check_choice(fields, "moderation", ("auto", "low"))
    _check_range(fields, "output_compression", 0, 100)
    for key in ("image[]", "images"):
        check_count(key.removesuffix("[]"), as_list(fields.get(key)), 16)
    if fields.get("background") == "transparent" and fields.get("output_format") == "jpeg":
        raise EndpointError(400, "Transparent background is not supported for JPEG output format", "background")
    if _FIXED_SIZES.match(model):
        _check_choice(fields, "size", _SIZES)
    elif model.startswith("gpt-image-2") and fields.get("size") not in (None, "auto"):
        _check_custom_size(str(fields["size"]))


def _check_custom_size(size: str) -> None:
    found = _SIZE.fullmatch(size)
    short, long = sorted(map(int, found.groups())) if found else (0, 0)
    if short % 16 or long % 16 or long > min(3840, 3 * short) or not 655_360 <= short * long <= 8_294_400:
        limits = "multiples of 16 and at most 3840, with a ratio of at most 3:1 and 655,360 to 8,294,400 pixels"
        raise EndpointError(400, f"Invalid size '{size}'. Both edges must be {limits}.", "size", "invalid_value")


def check_speech(fields: JsonObject) -> None:
    model = as_text(fields.get("model"))
    if not _SPEECH.match(model):
        return
    _check_range(fields, "speed", 0.25, 4)
    if isinstance(fields["voice"], str) and not fields["voice"].startswith("voice_"):
        _check_choice(fields, "voice", _VOICES)
    if model.startswith("tts-1"):
        _check_length(fields, "input", 4096)
        if fields.get("stream_format") == "sse":
            raise _refusal(findings.unsupported(("stream_format",)))


def check_transcription(fields: JsonObject, parts: list[FormPart]) -> None:
    """Check a request to transcribe or translate. A file's format is told by its name or type, and it is not read."""
    model = as_text(fields.get("model"))
    if not _TRANSCRIBES.match(model):
        return
    if not all(_names_its_format(part) for part in parts if part.name == "file"):
        raise EndpointError(400, f"Invalid file format. Supported formats: {_AUDIO_FORMATS}")
    form = fields.get("response_format")
    is_whisper, diarizes = model == "whisper-1", "diarize" in model
    if (form in ("verbose_json", "srt", "vtt") and not is_whisper) or (form == "diarized_json" and not diarizes):
        message = f"response_format '{form}' is not compatible with model '{model}'. Use 'json' or 'text' instead."
        raise EndpointError(400, message, "response_format", "unsupported_value")
    if diarizes and fields.get("prompt"):
        raise _refusal(findings.unsupported(("prompt",)))
    check_count("known_speaker_names", as_list(fields.get("known_speaker_names[]")), 4)


def _names_its_format(file: FormPart) -> bool:
    suffix = PurePosixPath(file.filename.lower()).suffix.removeprefix(".")
    return suffix in _AUDIO_FORMATS or file.content_type.startswith(("audio/", "video/"))


def check_embeddings(body: JsonObject, inputs: list[Any]) -> None:
    model = as_text(body.get("model"))
    if model not in _DIMENSIONS:
        return
    _check_choice(body, "encoding_format", ("float", "base64"))
    if (most := _DIMENSIONS[model]) is not None:
        _check_range(body, "dimensions", 1, most)
    elif body.get("dimensions") is not None:
        raise EndpointError(400, "This model does not support specifying dimensions.")
    total = 0.0
    for index, given in enumerate(inputs):
        if not given or not isinstance(given, str | list):
            raise EndpointError(400, f"Invalid 'input[{index}]': expected a string or tokens, and not empty.", "input")
        at_least = len(given) if isinstance(given, list) else tokens.estimate(given) / _ESTIMATE_MARGIN
        if at_least > _MAX_INPUT_TOKENS:
            message = f"Invalid 'input[{index}]': maximum context length is {_MAX_INPUT_TOKENS} tokens."
            raise EndpointError(400, message, "input")
        total += at_least
    if total > _MAX_REQUEST_TOKENS:
        message = f"Requested {total:.0f} tokens, max {_MAX_REQUEST_TOKENS} tokens per request"
        raise EndpointError(400, message, code="max_tokens_per_request")


def check_moderation(body: JsonObject) -> None:
    for index, part in enumerate(as_list(body.get("input"))):
        if isinstance(part, dict) and part.get("type") not in ("text", "image_url"):
            raise _refusal(findings.not_among(("input", index, "type"), part.get("type"), ("text", "image_url")))


def check_upload(fields: JsonObject) -> None:
    check_present(fields, "purpose")
    _check_choice(fields, "purpose", _PURPOSES)
    _check_range(fields, "expires_after[seconds]", 3600, 2_592_000)


def check_batch(body: JsonObject, file: JsonObject) -> None:
    """Check a request for a batch, and the description of its input file."""
    check_present(body, "completion_window")
    if body["completion_window"] != "24h":
        message = f"Invalid value: '{body['completion_window']}'. Supported values are: '24h'."
        raise EndpointError(400, message, "completion_window", "invalid_value")
    if file.get("purpose") != "batch":
        raise EndpointError(400, "Invalid 'input_file_id': the file must have the purpose 'batch'.", "input_file_id")
    _check_range(as_object(body.get("output_expires_after")), "seconds", 3600, 2_592_000)
    metadata = as_object(body.get("metadata"))
    check_count("metadata", list(metadata), 16)
    for key, value in metadata.items():
        if not isinstance(value, str):
            raise _refusal(findings.wrong_type(("metadata", key), "a string", value))
        for text, most in ((key, 64), (value, 512)):
            if len(text) > most:
                raise _refusal(findings.too_long(("metadata", key), text, most))


def check_present(fields: JsonObject, key: str) -> None:
    if not fields.get(key):
        raise _refusal(findings.missing((key,)))


def check_count(key: str, members: list[Any], most: int) -> None:
    if len(members) > most:
        raise _refusal(findings.too_many((key,), len(members), most))


def _check_choice(fields: JsonObject, key: str, choices: tuple[str, ...]) -> None:
    if fields.get(key) not in (None, *choices):
        raise _refusal(findings.not_among((key,), fields[key], choices))


def _check_length(fields: JsonObject, key: str, most: int) -> None:
    if len(text := as_text(fields.get(key))) > most:
        raise _refusal(findings.too_long((key,), text, most))


def _check_range(fields: JsonObject, key: str, least: float, most: float) -> None:
    """Check a number, which a form sends as text."""
    try:
        fits = fields.get(key) is None or least <= float(fields[key]) <= most
    except (TypeError, ValueError, OverflowError):
        fits = False
    if not fits:
        raise _refusal(findings.invalid((key,), f"expected a number from {least} to {most}.", "invalid_value"))


def _refusal(finding: Finding) -> EndpointError:
    return EndpointError(400, finding.message, finding.param, finding.code)
