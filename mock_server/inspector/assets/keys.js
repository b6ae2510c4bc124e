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
  if (step(".problem", by)) return;
  if (stepConversation(by, (entry) => (entry.thread ?? entry.session).problems.length)) step(".problem", by);
}

function stepConversation(by, wanted = () => true) {
  const stops = entries.filter((entry) => entry.thread || entry.session !== view.session || isChosen(entry));
  const at = stops.findIndex(isChosen);
  const entry = (by > 0 ? stops.slice(at + 1) : stops.slice(0, at).reverse()).find(wanted);
  if (!entry) return;
  choose(entry.session, entry.thread);
  byId("list").querySelector('[aria-current="true"]')?.focus();
  return entry;
}

const SHORTCUTS = {
  j: () => step(".call", 1),
  k: () => step(".call", -1),
  n: () => stepProblem(1),
  p: () => stepProblem(-1),
  "]": () => stepConversation(1),
  "[": () => stepConversation(-1),
  r: () => document.activeElement.closest(".call")?.querySelector(".json").click(),
  "/": () => byId("filter").focus(),
};

document.addEventListener("keydown", (event) => {
  if (event.target === byId("filter")) {
    if (event.key === "Enter") byId("list").querySelector("button")?.focus();
  } else if (Object.hasOwn(SHORTCUTS, event.key) && !event.metaKey && event.ctrlKey === event.altKey) {
    event.preventDefault();
    SHORTCUTS[event.key]();
  }
});
