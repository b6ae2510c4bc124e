// Keyboard shortcuts. Everything that they do can also be reached with Tab.

/** Moves to the next or the previous of these elements, seen from the focus. Returns it, if there is one. */
function step(selector, by) {
  const all = [...document.querySelectorAll(selector)];
  const from = document.activeElement;
  const side = by > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const isBeyond = (node) => from.compareDocumentPosition(node) & side && !node.contains(from);
  const next = (from.closest("main") ? all.filter(isBeyond) : all).at(by > 0 ? 0 : -1);
  goTo(next);
  return next;
}

function stepProblem(by) {
  if (step(".problem, .moment", by)) return;
  const hasProblem = ({ session, thread }) => (thread ? thread.problems.length : session.isTroubled);
  if (stepConversation(by, hasProblem)) step(".problem, .moment", by);
}

function stepConversation(by, wanted = () => true) {
  const stops = entries.filter((entry) => entry.thread || entry.session !== view.session || isChosen(entry));
  const at = stops.findIndex(isChosen);
  const entry = (by > 0 ? stops.slice(at + 1) : stops.slice(0, Math.max(at, 0)).reverse()).find(wanted);
  if (!entry) return;
  choose(entry);
  byId("list").querySelector('[aria-current="true"]')?.focus();
  return entry;
}

/** Shows or hides the JSON of the call that has the focus, or else of the first one in view. */
function toggleJson() {
  const shown = [...document.querySelectorAll(".call:not([hidden])")];
  const focused = document.activeElement.closest(".call");
  const card = focused ?? shown.find((one) => one.getBoundingClientRect().bottom > ROOM) ?? shown[0];
  if (!focused) card?.focus({ preventScroll: true });
  card?.querySelector(".json").click();
}

/** Escape empties the filter, and Enter keeps it and goes to what it found. Both leave it, so that the keys work. */
function leaveFilter(key) {
  const filter = byId("filter");
  if (key === "Escape") {
    filter.value = "";
    applyFilter();
  }
  filter.blur();
  if (key === "Enter") goTo(document.querySelector(".match"));
}

const SHORTCUTS = {
  j: () => step(".call:not([hidden])", 1),
  k: () => step(".call:not([hidden])", -1),
  n: () => stepProblem(1),
  p: () => stepProblem(-1),
  "]": () => stepConversation(1),
  "[": () => stepConversation(-1),
  r: toggleJson,
  "/": () => byId("filter").focus(),
};

document.addEventListener("keydown", (event) => {
  if (event.target === byId("filter")) {
    if (event.isComposing || !["Escape", "Enter"].includes(event.key)) return;
    event.preventDefault();
    leaveFilter(event.key);
  } else if (Object.hasOwn(SHORTCUTS, event.key) && !event.metaKey && event.ctrlKey === event.altKey) {
    event.preventDefault();
    SHORTCUTS[event.key]();
  }
});
