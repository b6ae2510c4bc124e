// One call: what is new in its request, its problems at their places, and its answer.

const FOLDED_CHARACTERS = 420;
const FOLDED_LINES = 6;
const LABELS = { tool_use: "tool call", tool_result: "result", thinking: "thinking", refusal: "refusal" };

function callCard(call, session) {
  const sent = (call.sent ?? []).map((part) => ({ part, row: partRow(part), boxes: [] }));
  const unplaced = [];
  for (const problem of call.problems ?? []) {
    const blamed = problem.path ? sent.filter(({ part }) => part.at && overlap(part.at, problem.path)) : [];
    for (const { row } of blamed) row.classList.add("blamed", session.grade(problem) === "error" ? "grave" : "mild");
    (blamed.at(-1)?.boxes ?? unplaced).push(problemBox(problem, session));
  }
  const rows = sent.map(({ row, boxes }) => [row, boxes]);
  const repeated = !sent.length && !call.scripted && plainRow("sent", el("span.dim", "No new messages."));
  return el("article.card.call", callHeader(call, session), rows, repeated, unplaced, el("div.answer", answerRows(call)));
}

function callHeader(call, session) {
  const usage = [
    call.input && `${tokens(call.input, call.estimated && !call.scripted)} in`,
    call.cached && `${digits(call.cached)} cached`,
    call.written && `${digits(call.written)} written`,
    call.output && `${tokens(call.output, call.estimated)} out`,
    call.cost && dollars(call.cost, call.estimated),
  ];
  return el(
    "header.facts",
    el("h3", `${call.scripted ? "Reply" : "Call"} ${call.number}`),
    call.status >= 400 && el("strong.error", String(call.status)),
    present([call.model, call.stream && "streamed", call.retry && `retry ${call.retry}`]).map((fact) => el("span", fact)),
    call.stop && el(["end_turn", "tool_use"].includes(call.stop) ? "span" : "span.warning", call.stop),
    call.cacheBroke && el("span.error", "cache broke"),
    el("span.usage", present(usage).join(" · ")),
    rawButton(call, session),
  );
}

function answerRows(call) {
  const said = call.problems?.some((problem) => problem.message === call.error);
  const error = call.error && !said ? call.error : `HTTP ${call.status}`;
  const rows = present([
    call.reply?.map(partRow),
    call.status >= 400 && plainRow(call.refused ? "refused" : "error", folded("div.text", error), true),
    call.fault && plainRow("fault", el("code", call.fault), true),
  ]);
  return rows.length ? rows : plainRow("assistant", el("span.dim", call.status ? "No content." : "No answer yet."));
}

function plainRow(label, content, bad) {
  return el("div.part", el(bad ? "span.label.error" : "span.label", label), el("div", content));
}

function partRow(part) {
  const text = part.text ?? "";
  if (part.kind !== "tool_use" && part.kind !== "tool_result") {
    const content = part.kind === "other" || !text ? el("span.dim", `(${text || "empty"})`) : folded("div.text", text);
    const row = plainRow(LABELS[part.kind] ?? part.role ?? "no role", content);
    row.classList.toggle("thinking", part.kind === "thinking");
    return row;
  }
  const facts = el(
    "div.facts",
    part.name && el("span.tool", part.name),
    el("span.id.dim", part.id),
    part.error && el("span.error.small", "error"),
    part.tokens && el("span.dim.small", `${tokens(part.tokens, true)} tokens`),
    el("span.partner.small"),
  );
  return Object.assign(plainRow(LABELS[part.kind], [facts, folded("pre", text)], part.error), { toolPart: part });
}

function folded(spec, text) {
  const start = text.slice(0, FOLDED_CHARACTERS).split("\n", FOLDED_LINES).join("\n");
  if (text.length - start.length < 40) return el(spec, text);
  const body = el(spec, `${start}…`);
  const toggle = button(".link.small", () => {
    const open = toggle.getAttribute("aria-expanded") === "false";
    fill(body, open ? text : `${start}…`);
    fill(set(toggle, { "aria-expanded": open }), open ? "Less" : "More");
  }, "More");
  return [body, set(toggle, { "aria-expanded": false })];
}

/** Links each result to the latest tool call with its id, and that call to its first result. */
function linkTools(cards) {
  const latest = new Map();
  const partners = new Map();
  for (const { call, card } of cards) {
    card.toolRows ??= [...card.querySelectorAll(":scope > .part, .answer > .part")].filter((row) => row.toolPart?.id);
    for (const row of card.toolRows) {
      const here = { row, number: call.number };
      const asked = row.toolPart.kind === "tool_result" && latest.get(row.toolPart.id);
      if (row.toolPart.kind === "tool_use") latest.set(row.toolPart.id, here);
      if (!call.scripted) partners.set(row, asked || null);
      if (asked && !partners.get(asked.row)) partners.set(asked.row, here);
    }
  }
  for (const [row, partner] of partners) {
    if (row.partner === (partner?.row ?? null)) continue;
    row.partner = partner?.row ?? null;
    const [linked, alone] = row.toolPart.kind === "tool_use" ? ["↓ result in call", "no result"] : ["↑ asked in call", "no tool call shown"];
    const link = partner ? button(".link", () => goTo(partner.row), `${linked} ${partner.number}`) : el("span.dim", alone);
    fill(row.querySelector(".partner"), link);
  }
}
