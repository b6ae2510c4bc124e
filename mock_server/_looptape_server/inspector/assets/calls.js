// One call: what is new in its request, its problems at their places, and its answer.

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
  const history = call.history && historyBox(call.history);
  const card = el("article.card.call", callHeader(call, session), history, call.cacheBreak && cacheBreakOf(call), rows, repeated, unplaced, el("div.answer", answerRows(call)));
  return Object.assign(card, { number: call.number, tabIndex: -1 });
}

const callName = (call) => `${call.scripted ? "Reply" : "Call"} ${call.number}`;

/** What a call's header says of it, as pairs of an element's spec and its words. */
function callFacts(call) {
  const facts = [
    ["strong.error", call.status >= 400 && String(call.status)],
    ["span", call.model],
    ["span", call.stream && "streamed"],
    ["span", call.retry && `retry ${call.retry}`],
    [["end_turn", "tool_use"].includes(call.stop) ? "span" : "span.warning", call.stop],
    ["span.error", call.cacheBroke && "cache broke"],
  ];
  return facts.filter(([, words]) => words);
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
    el("h3", placeLink({ session, call: call.number }, callName(call))),
    callFacts(call).map(([spec, words]) => el(spec, userText(words))),
    session.blamedCalls.includes(call.number) && el("strong.warning", "shows the finding"),
    el("span.usage", present(usage).join(" · ")),
    rawButton(call, session),
  );
}

function historyWords({ removed, added }) {
  const changes = [removed && `${count(removed, "earlier part")} removed`, added && `${count(added, "part")} put in`];
  return `History changed: ${present(changes).join(", ")}.`;
}

function historyBox(history) {
  return el("div.history", plainRow("history", el("strong.small", historyWords(history))), history.parts?.map(partRow));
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

function toolRows(card) {
  return (card.toolRows ??= [...card.querySelectorAll(":scope > .part, .answer > .part")].filter((row) => row.toolPart));
}

/** Links results and tool calls. Where a key is used again, a result answers the latest reply that has it, in order. */
function linkTools(cards) {
  const latest = new Map();
  const partners = new Map();
  for (const { call, card } of cards) {
    for (const row of call.scripted ? [] : toolRows(card)) {
      const { kind, pair } = row.toolPart;
      const here = { row, number: call.number };
      const asked = (pair && latest.get(pair)) || [];
      if (kind === "tool_use") {
        latest.set(pair, [...asked.filter((one) => one.row.parentNode === row.parentNode), here]);
        partners.set(row, null);
        continue;
      }
      const unanswered = asked.find((one) => !partners.get(one.row));
      partners.set(row, unanswered ?? asked.at(-1) ?? null);
      if (unanswered) partners.set(unanswered.row, here);
    }
  }
  for (const [row, partner] of partners) {
    if (row.partner === (partner?.row ?? null)) continue;
    row.partner = partner?.row ?? null;
    const [linked, alone] = row.toolPart.kind === "tool_use" ? ["↓ result in call", "no result"] : ["↑ asked in call", "no tool call shown"];
    const link = partner ? button(".link", () => jumpTo(partner.row), `${linked} ${partner.number}`) : el("span.dim", alone);
    fill(row.querySelector(".partner"), link);
  }
}
