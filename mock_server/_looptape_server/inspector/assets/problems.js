// A problem with its fix, and the counts of problems.

function problemBox(problem, session) {
  const grade = session.grade(problem);
  const message = problem.rule === "request-changed" ? el("pre", diffLines(problem.message)) : el("p.text", userText(problem.message, coded));
  return el(
    grade === "error" ? "div.problem" : "div.problem.mild",
    el(
      "div.facts",
      el(grade === "error" ? "strong.error" : "strong.warning", problem.rule),
      el("span.dim.small", grade),
      problem.path && el("code.dim", problem.path),
      problem.call < session.overview.first && el("span.dim.small", `in call ${problem.call}, which was dropped`),
    ),
    problem.quoted?.map(partRow),
    message,
    problem.hint && el("p.text", el("strong", "Fix: "), userText(problem.hint, coded)),
  );
}

/** Each line is a path and then the user's text, which has a direction of its own. */
function diffLines(message) {
  return message.split(/^( +\S+: )/m).map((piece, at) => (at % 2 ? piece : userText(piece, marked)));
}

function marked(message) {
  return message.split(/(\[-.*?-\]|\{\+.*?\+\})/).map((piece, at) => {
    return at % 2 ? el(piece[0] === "[" ? "del" : "ins", piece.slice(2, -2)) : piece;
  });
}

function coded(text = "") {
  return text.split(/`([^`\n]+)`/).map((piece, at) => (at % 2 ? el("code", piece) : piece));
}

function tally(grades) {
  return ["error", "warning"].map((grade) => {
    const number = grades.filter((one) => one === grade).length;
    return number && el(`span.${grade}`, count(number, grade));
  });
}

/** Whether one path in a request lies within the other. */
function overlap(one, other) {
  const [short, long] = one.length < other.length ? [one, other] : [other, one];
  return long === short || long.startsWith(`${short}.`) || long.startsWith(`${short}[`);
}
