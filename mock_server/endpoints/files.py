"""Files, in either provider's shape."""

import mimetypes
from datetime import datetime, timezone

from mock_server.cassette.exchanges import form_parts
from mock_server.endpoints.table import Endpoints, Visit
from mock_server.messages import Answer
from mock_server.wire import Object

endpoints = Endpoints()


def timestamp(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def add_file(visit: Visit, name: str, purpose: str, content: bytes) -> Object:
    file: Object
    if visit.anthropic:
        kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
        file = {"id": visit.shelf.ids.letters("file_011C", 20), "type": "file", "created_at": timestamp(visit.now)}
        file |= {"size_bytes": len(content), "mime_type": kind, "downloadable": False}
    else:
        file = {"id": visit.shelf.ids.letters("file-", 22), "object": "file", "created_at": visit.now}
        file |= {"bytes": len(content), "purpose": purpose, "status": "processed"}
    return visit.shelf.put({**file, "filename": name}, content)


@endpoints.at("POST /v1/files")
def upload(visit: Visit) -> Object:
    parts = {field: (name, content) for field, name, content in form_parts(visit.incoming)}
    name, content = parts.get("file") or visit.missing("file")
    return add_file(visit, name, parts.get("purpose", ("", b""))[1].decode(errors="replace"), content)


@endpoints.at("GET /v1/files")
def list_files(visit: Visit) -> Object:
    return visit.page([file for file in visit.shelf.all("file") if ("type" in file) == visit.anthropic])


@endpoints.at("GET /v1/files/{id}")
def retrieve(visit: Visit, id: str) -> Object:
    return visit.shelf.get("file", id)[0]


@endpoints.at("GET /v1/files/{id}/content")
def content(visit: Visit, id: str) -> Answer:
    return Answer(200, {"content-type": "application/octet-stream"}, [visit.shelf.get("file", id)[1]])


@endpoints.at("DELETE /v1/files/{id}")
def delete(visit: Visit, id: str) -> Object:
    visit.shelf.get("file", id)
    visit.shelf.remove(id)
    return {"id": id, "type": "file_deleted"} if visit.anthropic else {"id": id, "object": "file", "deleted": True}
