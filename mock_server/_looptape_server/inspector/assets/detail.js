// The open conversation. What has not changed stays in place, with its focus and whatever was unfolded.

const LINKED_PROBLEMS = 3;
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
  const { notice, problems, moreProblems, dropped } = session?.overview ?? {};
  const { unused, unusedCount, since } = session?.cassetteOf(thread) ?? {};
  const isPlaying = data.kind === "live" && since === session?.overview.since;
  redraw("stale", [view.stale], () => view.stale && el("p.card.padded.warning.text", userText(view.stale)));
  redraw("notices", [session, JSON.stringify([notice, problems, moreProblems, dropped])], () => session && notices(session));
  redraw("heading", [session, thread, ...calls], () => heading(session, thread, calls));
  if (redraw("chart", calls, () => chart(calls, (call) => jumpTo(cards.get(call.number).card)))) drawCards(calls, session);
  redraw("unused", [session, JSON.stringify(unused), unusedCount, isPlaying], () => {
    return unusedCount && !session.drill && unusedList(unused, unusedCount, isPlaying);
  });
  drawMatches();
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
  const { notice, problems = [], moreProblems, dropped, first } = session.overview;
  return [
    session.name && summary(session),
    notice && el("pre.card.padded.warning", userText(notice)),
    dropped && el("p.card.padded.dim", `The log is full, and has dropped its ${count(dropped, "oldest request")}. It starts at call ${digits(first)}.`),
    moreProblems && el("p.dim", `${count(moreProblems, "earlier problem")} not shown.`),
    problems.map((problem) => problemBox(problem, session)),
  ];
}

function heading(session, thread, calls) {
  if (session?.found) return null;
  if (!thread) {
    const live = "No calls yet. They appear here as they arrive.";
    return el("p.empty", data.kind === "live" ? live : session ? "No calls." : "No test with a tape has run.");
  }
  const usage = [["input", "in"], ["output", "out"]].map(([key, word]) => {
    const total = sum(calls, (call) => call[key]);
    return total && `${tokens(total, calls.some((call) => call[key] && call.estimated))} tokens ${word}`;
  });
  const spent = sum(calls, (call) => call.cost);
  const cost = calls.some((call) => call.unpriced) ? "cost not known" : spent && dollars(spent, calls.some((call) => call.estimated));
  const cassette = data.kind === "live" && session.cassetteOf(thread)?.cassette;
  const facts = [thread.size, calls[0].api, cassette, usage, cost, calls.some((call) => call.estimated) && "~ marks an estimate"];
  const title = el("h2", userText(thread.title));
  return [title, el("p.facts.dim.small", present(facts).map((fact) => el("span", userText(fact)))), problemLinks(session, thread)];
}

/** Links to the problems of a conversation, which may be far down. The errors come first. */
function problemLinks(session, thread) {
  const isError = (problem) => session.grade(problem) === "error";
  const problems = thread.problems.toSorted((one, other) => isError(other) - isError(one));
  if (!problems.length || thread.calls.size < 2) return null;
  const links = problems.slice(0, LINKED_PROBLEMS).map((problem) => {
    const link = placeLink({ session, call: problem.call }, `call ${problem.call}`);
    return el("span", el(isError(problem) ? "span.error" : "span.warning", problem.rule), " in ", link);
  });
  return el("p.facts.small", links, problems.length > links.length && el("span.dim", `and ${digits(problems.length - links.length)} more`));
}

function unusedList(unused, total, isPlaying) {
  return el(
    "section.card.padded",
    el("h3", `${count(total, "reply", "replies")} not ${isPlaying ? "yet " : ""}used`),
    el("ul", unused.map(([place, words]) => el("li.facts", el("code.dim", userText(place)), el("span", userText(words))))),
    total > unused.length && el("p.dim", `and ${digits(total - unused.length)} more`),
  );
}
