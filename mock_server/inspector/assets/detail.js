// The open conversation. What has not changed stays in place, with its focus and whatever was unfolded.

const cards = new Map();
const drawn = new Map();

/** Fills an area, unless it was last filled from the same things. */
function redraw(id, from, content) {
  if (drawn.get(id)?.length === from.length && drawn.get(id).every((one, at) => one === from[at])) return false;
  drawn.set(id, from);
  fill(byId(id), content());
  return true;
}

function drawDetail() {
  const { session, thread } = view;
  const calls = thread?.list ?? [];
  const { notice, problems, moreProblems, dropped, unused, unusedCount } = session?.overview ?? {};
  redraw("notices", [session, JSON.stringify([notice, problems, moreProblems, dropped])], () => session && notices(session));
  redraw("heading", [session, thread, ...calls], () => heading(thread, calls));
  if (redraw("chart", calls, () => chart(calls, (call) => goTo(cards.get(call.number).card)))) drawCards(calls, session);
  redraw("unused", [session, JSON.stringify(unused), unusedCount], () => unusedCount && unusedList(unused, unusedCount));
}

function drawCards(calls, session) {
  const numbers = new Set(calls.map((call) => call.number));
  for (const [number, shown] of cards) {
    if (shown.thread === view.thread && numbers.has(number)) continue;
    shown.card.remove();
    cards.delete(number);
  }
  for (const call of calls) {
    const shown = cards.get(call.number);
    if (shown?.call === call) continue;
    const card = callCard(call, session);
    if (shown) shown.card.replaceWith(card);
    else byId("calls").append(card);
    cards.set(call.number, { call, card, thread: view.thread });
  }
  linkTools(cards.values());
}

function notices(session) {
  const { cassette, notice, problems = [], moreProblems, dropped, first } = session.overview;
  const failure = session.failure && el("details.card.padded", el("summary", "What pytest reported"), set(el("pre", session.failure), { tabindex: 0 }));
  if (failure) failure.open = !session.problems.some((problem) => session.grade(problem) === "error");
  return [
    session.name && el("div.facts", outcome(session), el("strong.mono", session.name), el("span.dim", cassette)),
    failure,
    notice && el("pre.card.padded.warning", notice),
    dropped && el("p.card.padded.dim", `The log is full, and has dropped its ${count(dropped, "oldest request")}. It starts at call ${digits(first)}.`),
    moreProblems && el("p.dim", `${count(moreProblems, "earlier problem")} not shown.`),
    problems.map((problem) => problemBox(problem, session)),
  ];
}

function outcome(session) {
  return el({ failed: "strong.failed", passed: "span.passed" }[session.outcome] ?? "span.dim", session.outcome);
}

function heading(thread, calls) {
  if (!thread) {
    const live = "No calls yet. They appear here as they arrive.";
    return el("p.empty", data.kind === "live" ? live : view.session ? "No calls." : "No test used a tape.");
  }
  const usage = [["input", "in"], ["output", "out"]].map(([key, word]) => {
    const total = sum(calls, (call) => call[key]);
    return total && `${tokens(total, calls.some((call) => call[key] && call.estimated))} tokens ${word}`;
  });
  const spent = sum(calls, (call) => call.cost);
  const cost = calls.some((call) => call.unpriced) ? "cost not known" : spent && dollars(spent, calls.some((call) => call.estimated));
  const facts = [thread.size, calls[0].api, usage, cost, calls.some((call) => call.estimated) && "~ marks an estimate"];
  return [el("h2", thread.title), el("p.facts.dim.small", present(facts).map((fact) => el("span", fact)))];
}

function unusedList(unused, total) {
  return el(
    "section.card.padded",
    el("h3", `${count(total, "reply", "replies")} not ${data.kind === "live" ? "yet " : ""}used`),
    el("ul", unused.map(([place, summary]) => el("li.facts", el("code.dim", place), el("span", summary)))),
    total > unused.length && el("p.dim", `and ${digits(total - unused.length)} more`),
  );
}
