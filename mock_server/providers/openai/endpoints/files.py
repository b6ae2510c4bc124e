"""Files."""

from looptape.mock_server.providers.endpoints import EndpointRequest, EndpointTable, file_content
from looptape.mock_server.providers.openai.values import missing_parameter, requested_page
from looptape.mock_server.wire.json_values import JsonObject

endpoints = EndpointTable()

_PAGE_SIZE = 10_000


def add_file(request: EndpointRequest, name: str, purpose: str, content: bytes) -> JsonObject:
    """Store a file, and return its description."""
    file = {
        "id": request.store.ids.letters("file-", 22),
        "object": "file",
        "created_at": request.now,
        "bytes": len(content),
        "purpose": purpose,
        "status": "processed",
        "filename": name,
    }
    return request.store.put("file", file, content)


@endpoints.at("POST /v1/files")
def upload(request: EndpointRequest) -> JsonObject:
    parts = {part.name: part for part in request.http.form_parts()}
    if "file" not in parts:
        raise missing_parameter("file")
    purpose = parts["purpose"].content.decode(errors="replace") if "purpose" in parts else ""
    return add_file(request, parts["file"].filename, purpose, parts["file"].content)


@endpoints.at("GET /v1/files")
def list_files(request: EndpointRequest) -> JsonObject:
    files = [file for file in request.store.newest_first("file") if file.get("object") == "file"]
    if purpose := request.query.get("purpose"):
        files = [file for file in files if file["purpose"] == purpose]
    return requested_page(request, files, _PAGE_SIZE)


@endpoints.at("GET /v1/files/{id}")
def retrieve(request: EndpointRequest, id: str) -> JsonObject:
    return request.store.get("file", id).json


endpoints.at("GET /v1/files/{id}/content")(file_content)


@endpoints.at("DELETE /v1/files/{id}")
def delete(request: EndpointRequest, id: str) -> JsonObject:
    request.store.delete("file", id)
    return {"id": id, "object": "file", "deleted": True}
