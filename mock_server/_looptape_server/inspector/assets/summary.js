// What stands above a test's calls: how it ended, and why.

const CAUSE_LINES = 14;
const OUTCOME_LOOKS = { failed: "strong.failed", interrupted: "strong.warning", weak: "strong.warning", passed: "span.passed" };

function outcome(session) {
  return el(OUTCOME_LOOKS[session.outcome] ?? "span.dim", session.outcome);
}

function summary(session) {
  if (session.found) return causeList(session);
  const reason = session.drill?.reason ?? session.reason;
  const title = data.kind === "tests" && session.causes ? "What pytest reported" : "What was reported";
  return [
    el("div.facts", outcome(session), el("strong.mono", userText(session.name)), el("span.dim", userText(session.overview.cassette))),
    session.drill?.findings?.length ? findingBoxes(session) : [reason && el("p.text.reason", userText(reason)), causeBoxes(session)],
    session.drill && timeline(session),
    session.failure && el("details.card.padded", el("summary", title), el("pre", userText(session.failure))),
  ];
}

function causeBoxes(session) {
  if (session.outcome !== "failed") return null;
  const causes = session.causes ?? [{ label: "Cause", text: session.failure, own: true }];
  const errors = session.problems.filter((problem) => session.grade(problem) === "error");
  // looptape's own report repeats the calls, so its first error stands for it. One with no call is shown below anyway.
  const isOwn = ({ own }) => own && errors.length;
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

/** What befell the run outside of its listed tests. */
function drawNotes() {
  fill(byId("notes"), data.notes?.map((note) => el("p.text", userText(note))));
}
