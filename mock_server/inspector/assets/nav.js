// The list of tests and conversations, and the totals above it.

const items = new Map();
let entries = [];
let revealed = null;

function choose(session, thread = session?.foremost) {
  Object.assign(view, { session, thread });
  draw();
  document.querySelector("main").scrollTop = 0;
}

function drawNav() {
  const words = byId("filter").value.trim().toLowerCase();
  const troubled = byId("troubled").checked;
  entries = view.sessions.flatMap((session) => {
    const named = [session.name, session.failure].some((text) => text?.toLowerCase().includes(words));
    const failed = session.outcome === "failed";
    const threads = [...session.threads.values()].filter((thread) => {
      return (!words || named || thread.mentions(words)) && (!troubled || failed || thread.problems.length);
    });
    const own = threads.map((thread) => ({ session, thread }));
    if (!session.name) return own;
    if (!threads.length && !(named && (!troubled || failed))) return [];
    return [{ session }, ...(session === view.session && session.threads.size > 1 ? own : [])];
  });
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
  byId("nothing").hidden = entries.length > 0 || !(words || troubled);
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
    items.set(key, el("li", button(thread ? (session.name ? ".nested" : "") : ".test", () => choose(session, thread))));
  }
  const item = items.get(key);
  const grades = key.problems.map((problem) => session.grade(problem));
  const size = thread?.size ?? count(session.calls.length, "call");
  if (item.shows !== `${size} ${grades}`) {
    item.shows = `${size} ${grades}`;
    const title = thread?.title ?? session.name.slice(session.name.indexOf("::") + 2);
    const facts = [!thread && outcome(session), el("span", size), thread && el("span", thread.list[0].api), tally(grades)];
    fill(item.firstChild, el("span.title", title), el("span.facts.dim.small", facts));
  }
  return set(item.firstChild, { "aria-current": isChosen(entry) }).parentNode;
}

function drawTotals() {
  const { sessions } = view;
  const threads = sessions.flatMap((session) => [...session.threads.values()]);
  const failed = sessions.filter((session) => session.outcome === "failed").length;
  const subject = data.kind === "tests" ? "pytest report" : sessions[0]?.overview.cassette;
  const calls = sum(threads, (thread) => thread.calls.size);
  fill(byId("subject"), subject);
  document.title = present([subject, "looptape"]).join(" · ");
  fill(
    byId("totals"),
    data.kind === "tests" && el("span", count(sessions.length, "test")),
    failed && el("span.failed", `${digits(failed)} failed`),
    el("span", threads.some((thread) => thread.scripted) ? count(calls, "reply", "replies") : count(calls, "call")),
    tally(sessions.flatMap((session) => session.problems.map((problem) => session.grade(problem)))),
  );
}
