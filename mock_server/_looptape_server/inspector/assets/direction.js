// Text in mixed directions. Each line, and each quoted string in it, is set apart and runs the way most of its words do.

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
const DIRECTION_MARKS = /[\u200e\u200f\u202a-\u202c\u2066-\u2069]/g;
const QUOTED = /(?<![\p{L}\p{N}])("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')(?![\p{L}\p{N}])/u;

const isMixed = (text) => RIGHT_TO_LEFT.test(text) || text.search(DIRECTION_MARKS) >= 0;

/** The nodes for a text that a user or a model wrote. `decorate` turns a piece of it into nodes. */
function userText(text = "", decorate = (piece) => piece) {
  if (!isMixed(text)) return decorate(text);
  return text.split(/(\n)/).map((line) => (isMixed(line) ? directedLine(line, decorate) : decorate(line)));
}

function directedLine(line, decorate) {
  const pieces = line.split(QUOTED);
  const unquoted = pieces.filter((piece, at) => at % 2 === 0).join(" ");
  const nodes = pieces.map((piece, at) => {
    if (at % 2 === 0 || !isMixed(piece)) return decorate(piece);
    return [piece[0], isolated(piece, decorate(piece.slice(1, -1))), piece[0]];
  });
  return isolated(unquoted, nodes);
}

/** Where as many words run each way, the first decides. */
function isolated(text, nodes) {
  const words = text.split(/\s+/).filter((word) => /\p{L}/u.test(word));
  const lead = sum(words, (word) => (RIGHT_TO_LEFT.test(word) ? 1 : -1));
  const fromRight = lead ? lead > 0 : RIGHT_TO_LEFT.test(words[0] ?? "");
  return set(el("bdi", nodes), { dir: fromRight ? "rtl" : "ltr" });
}
