"""Put the page together from its sources, as one file that loads nothing."""

import base64
import hashlib
import json
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from string import Template

from _looptape_server.cassette.vary import folder_regex, home_folder
from _looptape_server.wire.json_values import JsonObject, map_text

_SCRIPTS = """
    dom direction model raw problems parts cache calls chart timeline causes summary filter detail nav address keys live
    main
""".split()
PAGE_MARK = b"<title>looptape</title>"
"""Every page has it."""


@cache
def live() -> bytes:
    """Return the page that polls a running server."""
    return _page({"kind": "live"}, "'self'")


def static(sessions: Sequence[JsonObject], kind: str = "cassette", notes: Sequence[str] = ()) -> bytes:
    """Return a page with its data inside. `kind` is `cassette`, `tests` or `drills`, and `notes` stand above all."""
    return _page(_without_home({"kind": kind, "sessions": sessions, "notes": notes}), "'none'")


def _without_home(data: JsonObject) -> JsonObject:
    """Put `~` in place of the home folder, which names the author of a page that is meant to be shared."""
    spellings = [home_folder()]
    if not spellings[0]:
        return data
    for _ in range(2):  # Raw JSON is held as text, and a tool's JSON is text inside that.
        spellings += [json.dumps(one, ensure_ascii=only)[1:-1] for one in spellings for only in (False, True)]
    home = re.compile(folder_regex(*set(spellings)))
    clue = re.split(r"[^ -~]|\\", spellings[0])[0]
    return dict(map_text(data, lambda text: home.sub("~", text) if clue in text else text))


def as_json(value: object) -> bytes:
    """Encode JSON that is safe inside a script element, where only `<` can begin markup."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.replace("<", "\\u003c").encode(errors="backslashreplace")


def _page(data: JsonObject, connect: str) -> bytes:
    """Fill in the HTML. `connect` is the Content Security Policy's source for what the page may fetch."""
    style = _source("page.css")
    script = "\n".join(['"use strict";', *(_source(f"{name}.js") for name in _SCRIPTS)])
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; connect-src {connect}; "
        "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    values = {"policy": policy, "style": style, "script": script, "data": as_json(data).decode()}
    return Template(_source("page.html")).substitute(values).encode()


def _source(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
