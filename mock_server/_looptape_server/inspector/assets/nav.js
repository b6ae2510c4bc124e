// The list of tests and conversations, and the totals above it.

const items = new Map();
let entries = [];
let revealed = null;

/** The conversations that pass the filter, and the tests that pass it with none. */
function matchingPlaces() {
  const words = filterWords();
  const troubled = byId("troubled").checked;
  return view.sessions.flatMap((session) => {
    const inCalls = [...session.threads.values()].filter((thread) => !words || threadMatches(session, thread, words));
    const named = session.name && (!words || testMatches(session, words));
    const candidates = named && !inCalls.length ? [...session.threads.values()] : inCalls;
    const wanted = !troubled || session.isTroubled;
    const threads = candidates.filter((thread) => !troubled || session.hasFailed || (wanted && thread.problems.length));
    if (threads.length) return threads.map((thread) => ({ session, thread }));
    return named && wanted ? [{ session }] : [];
  });
}

/** A test's conversations are listed while it is open, and so are the cases of a group. A filter lists all it finds. */
function listEntries(isFiltered) {
  const places = matchingPlaces();
  return places.flatMap((place, at) => {
    const { session, thread } = place;
    if (!session.name) return place;
    if (!isFiltered && session.lead !== session && session.lead !== view.session?.lead) return [];
    const isFirst = places[at - 1]?.session !== session;
    return present([isFirst && { session }, thread && session === view.session && session.threads.size > 1 && place]);
  });
}

function drawNav() {
  entries = listEntries(filterWords() !== "");
  const list = byId("list");
  const kept = new Set(entries.map((entry) => entry.thread ?? entry.session));
  for (const [key, item] of items) {
    if (kept.has(key)) continue;
    item.remove();
    items.delete(key);
  }
  let next = list.firstChild;
  for (const entry of entries) {
    const item = navItem(entry);
    if (item === next) next = next.nextSibling;
    else list.insertBefore(item, next);
  }
  byId("nothing").hidden = entries.length > 0 || !(filterWords() || byId("troubled").checked);
  reveal(list.querySelector('[aria-current="true"]'));
}

/** Once for each choice, so that a list which is being scrolled stays where it is. */
function reveal(chosen) {
  if (chosen !== revealed) chosen?.scrollIntoView({ block: "nearest" });
  revealed = chosen;
}

function isChosen({ session, thread }) {
  return thread ? thread === view.thread : session === view.session && session.threads.size < 2;
}

function navItem(entry) {
  const { session, thread } = entry;
  const key = thread ?? session;
  if (!items.has(key)) {
    const spec = thread ? (session.name ? ".nested" : "") : session.lead === session ? ".test" : ".test.member";
    items.set(key, el("li", button(spec, () => choose(entry))));
  }
  const item = items.get(key);
  const grades = key.problems.map((problem) => session.grade(problem));
  const shows = `${thread?.size} ${grades}`;
  if (item.shows !== shows) {
    item.shows = shows;
    fill(item.firstChild, thread ? threadItem(thread, grades) : testItem(session, grades));
  }
  return set(item.firstChild, { "aria-current": isChosen(entry) }).parentNode;
}

function threadItem(thread, grades) {
  const facts = [el("span", thread.size), el("span", thread.list[0].api), tally(grades)];
  return [el("span.title", userText(thread.title.replace(/\s+/g, " "))), el("span.facts.dim.small", facts)];
}

/** A test's name and its file. For a drill, the case's name and the test. */
function testTitle(session) {
  const [, file, test = session.key] = session.key.match(/^(.*?)::(.*)$/s) ?? [];
  if (session.lead !== session) return [session.drill.name];
  if (!session.finding) return [test, file];
  return [`${session.finding}. ${session.drill.case}`, session.drill.test];
}

function testItem(session, grades) {
  const { finding, members, found } = session;
  if (found) {
    const known = found.filter((one) => one.finding.known).length;
    const counts = [el("span", `${digits(found.length - known)} new`), known && el("span", `${digits(known)} in the baseline`)];
    return [el("strong.title", session.name), el("span.facts.dim.small", counts)];
  }
  const [title, origin] = testTitle(session);
  const facts = [
    outcome(session),
    session.callCount && el("span", count(session.callCount, "call")),
    members.length && el("span", finding ? count(members.length + 1, "case") : `${count(members.length, "case")} with no finding`),
    !session.drill && tally(grades),
  ];
  return [
    el("span.title", userText(title)),
    finding && el("span.reason.small", userText(session.drill.reason)),
    origin && el("span.origin.dim.small", userText(origin)),
    el("span.facts.dim.small", facts),
  ];
}

function drawTotals() {
  const sessions = view.sessions.filter((session) => !session.found);
  const threads = sessions.flatMap((session) => [...session.threads.values()]);
  const subject = { tests: "pytest report", drills: "drills" }[data.kind] ?? view.session?.cassetteOf(view.thread)?.cassette;
  const findings = sum(view.sessions, (session) => session.found?.length);
  const outcomes = Object.entries({ failed: "span.failed", interrupted: "span.warning", weak: "span.warning", known: "span", skipped: "span" }).map(([word, spec]) => {
    const number = sessions.filter((session) => session.outcome === word).length;
    return number && el(spec, `${digits(number)} ${word}`);
  });
  const calls = sum(threads, (thread) => thread.calls.size);
  fill(byId("subject"), userText(subject));
  document.title = present([subject, "looptape"]).join(" · ");
  fill(
    byId("totals"),
    data.kind === "tests" && el("span", count(sessions.length, "test")),
    data.kind === "drills" && el("span", count(sessions.filter((session) => session.drill).length, "case")),
    findings && el("strong", count(findings, "cause")),
    outcomes,
    el("span", threads.some((thread) => thread.scripted) ? count(calls, "reply", "replies") : count(calls, "call")),
    tally(sessions.filter((session) => !session.drill).flatMap((session) => session.problems.map((problem) => session.grade(problem)))),
  );
}
