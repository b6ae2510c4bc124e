"""Derive the server's table of Converse's shapes from the installed botocore."""

import json

import botocore.session

from _looptape_server.providers.bedrock import service_model

CONSTRAINTS = ("required", "union", "enum", "pattern", "min", "max")


def installed():
    return botocore.session.get_session().get_service_model("bedrock-runtime")


def derive():
    model = installed()
    shapes = {}
    waiting = [model.shape_for(service_model.REQUEST), model.shape_for("StopReason")]
    while waiting:
        shape = waiting.pop()
        entry = shapes[shape.name] = {key: shape.metadata[key] for key in CONSTRAINTS if key in shape.metadata}
        inner = {key: getattr(shape, key) for key in ("member", "key", "value") if hasattr(shape, key)}
        entry |= {key: one.name for key, one in inner.items()}
        members = {
            key: one for key, one in getattr(shape, "members", {}).items() if "location" not in one.serialization
        }
        if members:
            entry["members"] = {key: one.name for key, one in members.items()}
            entry["required"] = [key for key in entry.get("required", []) if key in members]
        waiting += [one for one in (*inner.values(), *members.values()) if one.name not in shapes]
    lines = [f"  {json.dumps(name)}: {json.dumps(entry)}" for name, entry in sorted(shapes.items())]
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    service_model.FILE.write_text(derive(), encoding="utf-8")
