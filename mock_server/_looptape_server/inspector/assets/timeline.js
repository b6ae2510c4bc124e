// A drill's session from top to bottom, with a lane for each conversation and the moment that broke a law marked.

const EVENT_LINES = 3;
/** How many calls and tools stay in view on either side of a long stretch of them. */
const CONTEXT = 4;
const ENDINGS = { hung: "hung", overran: "was stopped: too many calls", spun: "was stopped: too many refused calls", killed: "was killed", late: "passed its deadline" };

const laneOf = ({ user, side }) => `User ${user}${side ? ", side calls" : ""}`;

function timeline(session) {
  const { timeline: events = [], findings } = session.drill;
  if (!events.length) return null;
  const lanes = [...new Set(events.map(laneOf))].sort();
  const struck = new Set();
  const rows = events.map((event, at) => {
    const isFirstStrike = event.drills?.some((name) => !struck.has(name));
    for (const name of event.drills ?? []) struck.add(name);
    const broken = findings.filter(({ moment }) => moment === at);
    const row = el("li", eventBox(event, session, broken, lanes.length > 1));
    row.style.setProperty("--lane", lanes.indexOf(laneOf(event)));
    return Object.assign(row, { isRoutine: ["call", "tool"].includes(event.kind) && !broken.length && !isFirstStrike });
  });
  const heads = lanes.length > 1 && el("div.lanes", lanes.map((lane) => el("strong.small", lane)));
  const section = el("section.card.padded.timeline", el("h3", "Timeline"), heads, el("ol", foldRoutine(rows)));
  section.style.setProperty("--lanes", lanes.length);
  return section;
}

/** Puts a button in place of the middle of each long stretch of calls and tools. */
function foldRoutine(rows) {
  const stretches = [];
  for (const row of rows) {
    if (row.isRoutine && stretches.at(-1)?.[0].isRoutine) stretches.at(-1).push(row);
    else stretches.push([row]);
  }
  return stretches.map((stretch) => {
    if (stretch.length <= 3 * CONTEXT) return stretch;
    const middle = stretch.slice(CONTEXT, -CONTEXT);
    const unfold = () => {
      gap.replaceWith(...middle);
      goTo(middle[0].firstChild, "nearest");
    };
    const gap = el("li.gap", button(".link.small", unfold, `Show ${digits(middle.length)} more calls and tools`));
    return [stretch.slice(0, CONTEXT), gap, stretch.slice(-CONTEXT)];
  });
}

function eventBox(event, session, broken, namesLane) {
  const { look, head, body } = EVENTS[event.kind](event, session);
  const drills = event.drills?.map((name) => el("span.badge.warning", `drill: ${name}`));
  const marks = broken.map((finding) => {
    const label = el(isGrave(finding) ? "strong.error" : "strong.warning", `▲ Cause ${finding.cause}: `);
    return el("p.text.mark", label, userText(finding.headline, coded));
  });
  const box = el(`div.event${look}`, el("div.facts", head, drills, namesLane && el("span.lane.dim.small", laneOf(event))), body, marks);
  if (broken.length) box.classList.add("moment", broken.some(isGrave) ? "grave" : "mild");
  return Object.assign(box, { findings: broken });
}

const labelled = (label, text) => text && el("div.said", el("span.dim.small", label), el("div", folded("pre", text, EVENT_LINES)));

/** For each kind of event: its classes, its first line, and what stands under that. */
const EVENTS = {
  turn: ({ number, text }) => ({ look: ".turn", head: el("strong", `Turn ${number}`), body: text && folded("div.text", text, EVENT_LINES) }),
  call: ({ call: number }, session) => callEvent(session.threadOf(number)?.calls.get(number) ?? { number }, session),
  tool: ({ name, text, result, raised, unfinished }) => ({
    look: ".ran",
    head: [el("span", "Ran ", el("span.tool", userText(name))), raised && el("span.error", "raised"), unfinished && el("span.warning", "did not finish")],
    body: [labelled("with", text), labelled("gave", result)],
  }),
  crash: ({ text, where, caught }) => ({
    look: ".ran",
    head: [el(caught ? "strong.warning" : "strong.error", caught ? "Exception, caught" : "Exception"), where && el("code.dim", userText(where))],
    body: text && folded("pre", text, EVENT_LINES),
  }),
  interrupt: () => ({ look: ".cut", head: el("strong", "Interrupted") }),
  kill: () => ({ look: ".cut", head: el("strong", "Killed") }),
  restart: () => ({ look: ".cut", head: [el("strong", "Restart"), el("span.dim", "a new process")] }),
  end: ({ number, ending, status, stdout, stderr }) => ({
    look: ".end",
    head: [el(ENDINGS[ending] ? "span.warning" : "span.dim", `Turn ${number} ${ENDINGS[ending] ?? "ended"}`), status && el("span.warning", `exit status ${status}`)],
    body: [labelled("output", stdout), labelled("stderr", stderr)],
  }),
};

function callEvent(call, session) {
  const facts = callFacts(call).filter(([, words]) => words !== call.model);
  const said = (call.reply ?? []).filter((part) => part.kind === "tool_use" || (part.kind === "text" && part.text));
  return {
    look: ".asked",
    head: [
      el("strong", placeLink({ session, call: call.number }, callName(call))),
      facts.map(([spec, words]) => el(spec, userText(words))),
      call.refused && el("span.error", "refused"),
      call.fault && el("code.warning", call.fault),
    ],
    body: [said.map((part) => (part.kind === "text" ? labelled("says", part.text) : labelled("calls", `${part.name} ${part.text ?? ""}`))), labelled("error", call.error)],
  };
}
