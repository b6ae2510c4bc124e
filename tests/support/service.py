"""A small service whose tools use SQLite row ids, uuids and the clock, and a scripted model that works with them."""

import json
import sqlite3
import uuid
from datetime import datetime, timezone

from tests.support.wire import CHAT, MESSAGES, Talk, results_for, text_of, turn_of

SYSTEM = "You run the help desk for 12 shops. Refunds take 5 days. The sale ends on 2031-03-04 at 18:00."


def calls_of(api, reply):
    """The id, name and input of each tool call."""
    if api == MESSAGES:
        return [(block.id, block.name, block.input) for block in reply.content if block.type == "tool_use"]
    if api == CHAT:
        calls = reply.choices[0].message.tool_calls or []
        return [(call.id, call.function.name, json.loads(call.function.arguments)) for call in calls]
    return [(one.call_id, one.name, json.loads(one.arguments)) for one in reply.output if one.type == "function_call"]


def run(server, api, tools, system=SYSTEM, stream=False, question="Help Ada.", **settings):
    """Run a loop with these functions as tools, and return its last text."""
    talk = Talk(api, server.url, stream, question=question, max_retries=0)
    schema = {"type": "object"}
    if api == MESSAGES:
        settings |= {"system": system, "tools": [{"name": name, "input_schema": schema} for name in tools]}
    elif api == CHAT:
        talk.history.insert(0, {"role": "system", "content": system})
        settings["tools"] = [{"type": "function", "function": {"name": name, "parameters": schema}} for name in tools]
    else:
        offered = [{"type": "function", "name": name, "parameters": schema} for name in tools]
        settings |= {"instructions": system, "tools": offered}
    while True:
        reply = talk.send(**settings)
        talk.history += turn_of(api, reply)
        if not (calls := calls_of(api, reply)):
            return text_of(api, reply)
        for id, name, input in calls:
            try:
                result = tools[name](**input)
            except Exception as error:
                result = repr(error)
            talk.history += results_for(api, [id], result if isinstance(result, str) else json.dumps(result))


class HelpDesk:
    def __init__(self, first_customer=1, first_ticket=1, now=None):
        self.now = now or datetime.now(timezone.utc)
        self.db = sqlite3.connect(":memory:")
        self.db.execute("create table customers (id integer primary key, name)")
        self.db.execute("create table tickets (id integer primary key, customer, token, note, priority)")
        self.db.execute("insert into customers values (?, 'earlier')", [first_customer - 1])
        self.db.execute("insert into tickets (id) values (?)", [first_ticket - 1])
        self.system = f"Today is {self.now:%A, %B %d, %Y}. {SYSTEM}"
        self.tools = {tool.__name__: tool for tool in (self.create_customer, self.create_ticket, self.add_note)}

    def create_customer(self, name):
        return {"id": self.db.execute("insert into customers (name) values (?)", [name]).lastrowid, "credit": 250}

    def create_ticket(self, customer_id, priority):
        token = str(uuid.uuid4())
        values = [customer_id, token, priority]
        id = self.db.execute("insert into tickets (customer, token, priority) values (?, ?, ?)", values).lastrowid
        return {"id": id, "reference": token, "created": self.now.isoformat(), "status": "open"}

    def add_note(self, ticket_id, reference):
        changed = self.db.execute("update tickets set note = 'seen' where id = ? and token = ?", [ticket_id, reference])
        return f"Noted on ticket {ticket_id}." if changed.rowcount else "Error: no such ticket"

    def noted(self):
        return self.db.execute("select id, customer, priority from tickets where note is not null").fetchall()


def _result(call):
    return json.loads(call.tool_results[-1].content)


def model():
    ticket = {}

    def note(call):
        ticket.update(_result(call))
        return {
            "tool_use": {"name": "add_note", "input": {"ticket_id": ticket["id"], "reference": ticket["reference"]}}
        }

    return [
        {"tool_use": {"name": "create_customer", "input": {"name": "Ada"}}},
        lambda call: {
            "thinking": "A ticket next.",
            "tool_use": {"name": "create_ticket", "input": {"customer_id": _result(call)["id"], "priority": 1}},
        },
        note,
        lambda call: (
            f"Step 1 is done: ticket {ticket['id']} ({ticket['reference']}) was opened at {ticket['created']}."
        ),
    ]
