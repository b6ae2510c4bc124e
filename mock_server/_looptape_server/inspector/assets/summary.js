// What stands above a test's calls: how it ended, and why.

const CAUSE_LINES = 14;
const OUTCOME_LOOKS = { failed: "strong.failed", interrupted: "strong.warning", weak: "strong.warning", passed: "span.passed" };

function outcome(session) {
  return el(OUTCOME_LOOKS[session.outcome] ?? "span.dim", session.outcome);
}

function summary(session) {
  const reason = session.drill?.reason ?? session.reason;
  const title = data.kind === "tests" && session.causes ? "What pytest reported" : "What was reported";
  return [
    el("div.facts", outcome(session), el("strong.mono", userText(session.name)), el("span.dim", userText(session.overview.cassette))),
    session.drill?.fix ? findingBox(session) : [reason && el("p.text.reason", userText(reason)), causeBoxes(session)],
    session.failure && el("details.card.padded", el("summary", title), el("pre", userText(session.failure))),
  ];
}

function causeBoxes(session) {
  if (session.outcome !== "failed") return null;
  const causes = session.causes ?? [{ label: "Cause", text: session.failure }];
  const errors = session.problems.filter((problem) => session.grade(problem) === "error");
  // looptape's own report repeats the calls, so its first error stands for it. One with no call is shown below anyway.
  const isOwn = ({ text }) => errors.length && text.startsWith("looptape:");
  const inCall = causes.some(isOwn) && errors.find((problem) => problem.call);
  return [
    inCall && causeOfError(inCall, session),
    causes.filter((cause) => !isOwn(cause)).map(({ label, text, place }) => {
      const head = el("div.facts", el("strong.error", userText(label)), place && el("code.dim", userText(place)));
      return el("div.problem.cause", head, folded("pre", text, CAUSE_LINES));
    }),
  ];
}

function causeOfError(problem, session) {
  const box = problemBox({ ...problem, quoted: null }, session);
  box.classList.add("cause");
  box.firstChild.append(placeLink({ session, call: problem.call }, `↓ in call ${problem.call}`));
  return box;
}

/** A drill's finding, with the other cases that have the same cause. */
function findingBox(session) {
  const { case: name, status, reason, fix, call, remarks, background, rerun } = session.drill;
  const lead = session.lead;
  const also = ["failed", "weak"].map((verdict) => {
    const others = [lead, ...lead.members].filter((one) => one !== session && one.drill.status === verdict);
    return others.length && el("p.facts.small", el("span.dim", `Also ${verdict}:`), others.map((one) => placeLink({ session: one }, one.caseName)));
  });
  return el(
    status === "failed" ? "div.problem.cause" : "div.problem.cause.mild",
    el(
      "div.facts",
      el(status === "failed" ? "strong.error" : "strong.warning", `Finding ${lead.finding}`),
      el("code", name),
      call && placeLink({ session, call }, `↓ in call ${call}`),
    ),
    el("p.text", userText(reason, coded)),
    remarks.length && el("pre", userText(remarks.join("\n"))),
    el("p.text", el("strong", "Fix: "), userText(fix, coded)),
    background.map((line) => el("p.text.dim.small", coded(line))),
    also,
    rerun && el("p.text.small", el("span.dim", "Rerun: "), el("code", rerun)),
  );
}

/** What befell the run outside of its listed tests. */
function drawNotes() {
  fill(byId("notes"), data.notes?.map((note) => el("p.text", userText(note))));
}
