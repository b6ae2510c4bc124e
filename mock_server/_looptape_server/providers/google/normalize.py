"""The many spellings of one Gemini request, reduced to one.

The API reads a field's name in camelCase or snake_case, null as absent, and a single object in place of a list. And
google-genai sends each chunk of a streamed reply back as a content of its own.
"""

import base64
import re
from itertools import groupby
from typing import Any

from _looptape_server.wire.json_values import JsonObject, as_object, as_text, objects, without

_USERS_DATA = frozenset(
    "args response labels headers partMetadata parameters parametersJsonSchema responseSchema "
    "responseJsonSchema".split()
)
"""The fields in which a key may be the user's own."""
_LISTS = frozenset({"contents", "parts", "tools", "functionDeclarations"})
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]*={0,2}")
_TEXT_KEYS = frozenset({"text", "thought", "thoughtSignature"})


def respell(value: Any) -> Any:
    """Copy a request with its fields in camelCase, no nulls, and a list wherever one is meant."""
    if type(value) is list:
        return [respell(member) for member in value]
    if type(value) is not dict:
        return value
    fields = {}
    for given, member in value.items():
        key = camel_case(given)
        if key in _LISTS and type(member) is dict:
            member = [member]
        if member is not None:
            fields[key] = member if key in _USERS_DATA else respell(member)
    return fields


def camel_case(name: str) -> str:
    if "_" not in name:
        return name
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def join_chunks(contents: list[Any]) -> list[Any]:
    """Make one content of each run of the model's. One with no parts stays, for the rules to refuse."""
    joined = []
    for is_chunk, run in groupby(contents, _is_chunk):
        members = list(run)
        if is_chunk and len(members) > 1:
            parts = [part for content in members for part in content["parts"]]
            members = [{**members[0], "parts": join_texts(parts)}]
        joined += members
    return joined


def _is_chunk(content: Any) -> bool:
    fields = as_object(content)
    return fields.get("role") == "model" and type(fields.get("parts")) is list and bool(fields["parts"])


def join_texts(parts: list[Any]) -> list[Any]:
    """Join the pieces of each text. A signature ends one, and an empty piece that carries none is dropped."""
    runs: list[list[Any]] = []
    for part in parts:
        if runs and _continues(runs[-1][-1], part):
            runs[-1].append(part)
        else:
            runs.append([part])
    joined = [run[0] if len(run) == 1 else {**run[-1], "text": "".join(one["text"] for one in run)} for run in runs]
    return [part for part in joined if part != {"text": ""}] or joined


def _continues(earlier: Any, part: Any) -> bool:
    if not (_is_text(earlier) and _is_text(part)) or "thoughtSignature" in earlier:
        return False
    return bool(earlier.get("thought")) == bool(part.get("thought"))


def _is_text(part: Any) -> bool:
    return type(part) is dict and type(part.get("text")) is str and part.keys() <= _TEXT_KEYS


def decoded(text: Any) -> bytes | None:
    """Decode bytes as the API does: base64 in either alphabet, padded or not. None if it would refuse them."""
    if type(text) is not str or not _BASE64.fullmatch(text) or len(text.rstrip("=")) % 4 == 1:
        return None
    return base64.urlsafe_b64decode(text.rstrip("=") + "==")


def normalize(content: Any) -> Any:
    """Return a content without the differences that mean nothing, so that it can be compared."""
    if type(content) is not dict:
        return content
    parts = objects(content.get("parts"))
    if content.get("role") == "model":
        parts = join_texts(parts)
    return {**content, "role": content.get("role", "user"), "parts": [_normalize_part(part) for part in parts]}


def _normalize_part(part: JsonObject) -> JsonObject:
    """Drop the ids of calls, which frameworks make up anew on every run, and spell a signature one way."""
    plain = dict(part)
    for key in ("functionCall", "functionResponse"):
        if key in part:
            plain[key] = without(as_object(part[key]), "id")
    if signature := as_text(part.get("thoughtSignature")):
        plain["thoughtSignature"] = plain_signature(signature)
    return plain


def plain_signature(signature: str) -> str:
    """Spell base64 in the standard alphabet, with no padding."""
    return signature.replace("-", "+").replace("_", "/").rstrip("=")


def normalize_settings(settings: JsonObject) -> JsonObject:
    plain = {key: value for key, value in settings.items() if value not in ({}, [])}
    if "systemInstruction" in plain:
        plain["systemInstruction"] = without(as_object(plain["systemInstruction"]), "role")
    return plain
