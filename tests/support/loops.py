"""Conversations that are hard to read: long, in mixed direction, with attachments, on every API."""

import base64
import struct

from tests.support.talk import ask, post, user

HEBREW = "שלום Python עולם"
ARABIC = "iPhone لا يعمل \u2066v2\u2069 اليوم"
PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 640, 480) + bytes(299_976)).decode()
PDF = base64.b64encode(b"%PDF-1.4" + bytes(1992)).decode()
NOTES = base64.b64encode(b"Bring the receipt.").decode()
GEMINI = "/v1beta/models/gemini-3.6-flash:generateContent"
BEDROCK = "/model/us.anthropic.claude-sonnet-4-5-20250929-v1:0/converse"


def forty_calls(server):
    """Call 12 gets a 429, calls 3 and 30 ask under one id, 31 brings the largest result, and 40 is refused."""
    history = [user("Audit the orders")]
    for number in range(1, 40):
        if number == 12:
            server.reply({"error": {"status": 429}})
            ask(server, history)
            continue
        id = "toolu_twice" if number in (3, 30) else f"toolu_{number:02}"
        server.reply({"tool_use": {"name": "lookup", "id": id, "input": {"page": number}}})
        content = ask(server, history)["content"]
        text = "large " * 400 + "needle" if number == 30 else f"page {number}"
        result = {"type": "tool_result", "tool_use_id": "toolu_wrong" if number == 39 else id, "content": text}
        history += [{"role": "assistant", "content": content}, user([result])]
    ask(server, history)


def mixed_directions(server):
    server.reply({"text": ARABIC, "tool_use": {"name": "lookup", "input": {"q": HEBREW}}})
    ask(server, [user(HEBREW)])


def on_anthropic(server):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}
    pdf = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": PDF}}
    notes = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Bring the receipt."}}
    history = [user([{"type": "text", "text": "Look"}, image, pdf, notes])]
    content = ask(server, history)["content"]
    result = {"type": "tool_result", "tool_use_id": content[-1]["id"], "content": [image]}
    ask(server, [*history, {"role": "assistant", "content": content}, user([result])])


def on_chat(server):
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}
    pdf = {"type": "file", "file": {"filename": "a.pdf", "file_data": f"data:application/pdf;base64,{PDF}"}}
    notes = {"type": "file", "file": {"filename": "a.txt", "file_data": f"data:text/plain;base64,{NOTES}"}}
    body = {"model": "m", "messages": [user([{"type": "text", "text": "Look"}, image, pdf, notes])]}
    body["tools"] = [{"type": "function", "function": {"name": "lookup"}}]
    message = post(server, "/v1/chat/completions", body)["choices"][0]["message"]
    body["messages"] += [message, {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "ok"}]
    post(server, "/v1/chat/completions", body)


def on_responses(server):
    image = {"type": "input_image", "image_url": f"data:image/png;base64,{PNG}"}
    pdf = {"type": "input_file", "filename": "a.pdf", "file_data": f"data:application/pdf;base64,{PDF}"}
    notes = {"type": "input_file", "filename": "a.txt", "file_data": f"data:text/plain;base64,{NOTES}"}
    body = {"model": "m", "input": [user([{"type": "input_text", "text": "Look"}, image, pdf, notes])]}
    body["tools"] = [{"type": "function", "name": "lookup", "parameters": {"type": "object"}}]
    output = post(server, "/v1/responses", body)["output"]
    body["input"] += [*output, {"type": "function_call_output", "call_id": output[-1]["call_id"], "output": [image]}]
    post(server, "/v1/responses", body)


def on_gemini(server):
    files = [("image/png", PNG), ("application/pdf", PDF), ("text/plain", NOTES)]
    image, pdf, notes = ({"inlineData": {"mimeType": kind, "data": data}} for kind, data in files)
    body = {
        "contents": [{"role": "user", "parts": [{"text": "Look"}, image, pdf, notes]}],
        "tools": [{"functionDeclarations": [{"name": "lookup"}]}],
        "generationConfig": {"thinkingConfig": {"includeThoughts": True}},
    }
    content = post(server, GEMINI, body, {"x-goog-api-key": "k"})["candidates"][0]["content"]
    result = {"functionResponse": {"name": "lookup", "response": {"output": "ok"}, "parts": [image]}}
    body["contents"] += [content, {"role": "user", "parts": [result]}]
    post(server, GEMINI, body, {"x-goog-api-key": "k"})


def on_bedrock(server):
    """The cache point moves to the end of the history, which does not change it."""
    image = {"image": {"format": "png", "source": {"bytes": PNG}}}
    pdf = {"document": {"format": "pdf", "name": "a", "source": {"bytes": PDF}}}
    notes = {"document": {"format": "txt", "name": "b", "source": {"bytes": NOTES}}}
    question, cache = [image, pdf, notes, {"text": "Look"}], {"cachePoint": {"type": "default"}}
    tools = {"tools": [{"toolSpec": {"name": "lookup", "inputSchema": {"json": {"type": "object"}}}}]}
    message = post(server, BEDROCK, {"messages": [user([*question, cache])], "toolConfig": tools})["output"]["message"]
    result = {"toolResult": {"toolUseId": message["content"][-1]["toolUse"]["toolUseId"], "content": [image]}}
    post(server, BEDROCK, {"messages": [user(question), message, user([result, cache])], "toolConfig": tools})


def attachments(server):
    """Hold one conversation on each API: an image and two documents, thinking, a tool call, and then an error."""
    for talk in (on_anthropic, on_chat, on_responses, on_gemini, on_bedrock):
        server.reply({"thinking": "Let me see.", "text": "Checking.", "tool_use": {"name": "lookup", "input": {}}})
        server.reply({"error": {"status": 429, "message": "Slow down."}})
        talk(server)


def trimmed(server):
    """Call 3 replaces the first result with a note, and call 4 the start of the history with a summary."""
    history = [user("Research")]
    for number in (1, 2, 3, 4):
        if number == 3:
            history[2] = user([{**history[2]["content"][0], "content": "(cleared)"}])
        if number == 4:
            history[:5] = [user("A summary")]
        server.reply({"tool_use": {"name": "lookup", "input": {"page": number}}})
        content = ask(server, history)["content"]
        result = {"type": "tool_result", "tool_use_id": content[-1]["id"], "content": f"page {number}"}
        history += [{"role": "assistant", "content": content}, user([result])]
