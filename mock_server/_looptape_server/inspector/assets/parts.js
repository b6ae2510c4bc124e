// One part of a conversation: a text, an attachment, a tool call or its result.

const FOLDED_CHARACTERS = 420;
const FOLDED_LINES = 6;
const LABELS = { tool_use: "tool call", tool_result: "result", thinking: "thinking", refusal: "refusal" };

const labelOf = (part) => LABELS[part.kind] ?? part.role ?? "no role";

function plainRow(label, content, bad) {
  return el("div.part", el(bad ? "span.label.error" : "span.label", label), el("div", content));
}

function partRow(part) {
  const blocks = part.blocks?.map(blockBox);
  if (part.kind !== "tool_use" && part.kind !== "tool_result") {
    const nothing = !blocks && el("span.dim", part.encrypted ? "(encrypted)" : "(empty)");
    const row = plainRow(labelOf(part), [part.text ? folded("div.text", part.text) : nothing, blocks]);
    row.classList.toggle("thinking", part.kind === "thinking");
    return row;
  }
  const facts = el(
    "div.facts",
    part.name && el("span.tool", userText(part.name)),
    part.id && el("span.id.dim", userText(part.id)),
    part.error && el("span.error.small", "error"),
    part.tokens && el("span.dim.small", `~${count(part.tokens, "token")}`),
    el("span.partner.small"),
  );
  const row = plainRow(labelOf(part), [facts, part.text && folded("pre", part.text), blocks], part.error);
  return Object.assign(row, { toolPart: part });
}

function blockBox({ kind = "empty", facts = [], text, json }) {
  const head = el("div.facts.small", el("strong", userText(kind)), facts.map((fact) => el("span.dim", userText(fact))));
  return el("div.block", head, text && folded("div.text", text), json && folded("pre", json));
}

/** The start of a long text, with a button for the rest. */
function folded(spec, text, lines = FOLDED_LINES) {
  const start = text.slice(0, (FOLDED_CHARACTERS * lines) / FOLDED_LINES).split("\n", lines).join("\n");
  if (text.length - start.length < 40) return el(spec, userText(text));
  const body = el(spec);
  const toggle = button(".link.small.fold", () => toggle.unfold(toggle.getAttribute("aria-expanded") === "false"));
  toggle.wholeText = text;
  toggle.unfold = (open) => {
    fill(body, userText(open ? text : `${start}…`));
    fill(set(toggle, { "aria-expanded": open }), open ? "Less" : "More");
  };
  toggle.unfold(false);
  return [body, toggle];
}
