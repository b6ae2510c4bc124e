// What the drills found: the list of causes, and each finding above its case's timeline.

const LINKED_CASES = 8;

const isGrave = ({ severity, known }) => severity === "failed" && !known;

function causeList({ found }) {
  const groups = [["New", false], ["In the baseline", true]].map(([title, known]) => {
    const causes = found.filter(({ finding }) => finding.known === known);
    const boxes = causes.map(({ session, finding }) => findingBox(session, finding, placeLink({ session }, "Timeline →")));
    return causes.length && [el("h3", `${title} (${digits(causes.length)})`), boxes];
  });
  return [el("h2", found.length ? count(found.length, "cause") : "No findings"), groups];
}

function findingBoxes(session) {
  const { findings, background } = session.drill;
  const boxes = findings.toSorted((one, other) => one.cause - other.cause).map((finding) => {
    const show = () => goTo([...document.querySelectorAll(".moment")].find((box) => box.findings.includes(finding)));
    return findingBox(session, finding, finding.moment !== null && button(".link", show, "↓ the moment"));
  });
  return [boxes, background.map((line) => el("p.text.dim.small", coded(line)))];
}

/** A finding, with the other cases that have the same cause. */
function findingBox(session, finding, link) {
  const { cause, severity, known, check, headline, fix } = finding;
  const others = view.sessions.filter((one) => one !== session && one.drill?.findings?.some((theirs) => theirs.cause === cause));
  const links = others.map((one) => placeLink({ session: one }, one.drill.name));
  return el(
    isGrave(finding) ? "div.problem.cause" : "div.problem.cause.mild",
    el(
      "div.facts",
      el(isGrave(finding) ? "strong.error" : "strong.warning", `Cause ${cause}`),
      el("span.badge", known ? "in the baseline" : "new"),
      el("span", `${severity}: ${check}`),
      el("code", finding.case),
      session.drill.test && el("span.dim.small", userText(session.drill.test)),
      link,
    ),
    el("p.text", userText(headline, coded)),
    el("p.text", el("strong", "Fix: "), userText(fix, coded)),
    links.length > LINKED_CASES
      ? el("details.small", el("summary.dim", `Also in ${count(links.length, "case")}`), el("p.facts", links))
      : links.length && el("p.facts.small", el("span.dim", "Also in:"), links),
    el("p.text.small", el("span.dim", "Rerun: "), el("code.rerun", session.drill.rerun)),
  );
}
