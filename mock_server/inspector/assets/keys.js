// Keyboard shortcuts. Everything that they do can also be reached with Tab.

/** Moves to the next or the previous of these elements, seen from the focus. */
function step(selector, by) {
  const all = [...document.querySelectorAll(selector)];
  const from = document.activeElement;
  if (!from.closest("main")) return goTo(all.at(by > 0 ? 0 : -1));
  const side = by > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const beyond = all.filter((node) => from.compareDocumentPosition(node) & side && !node.contains(from));
  goTo(beyond.at(by > 0 ? 0 : -1));
}

function stepConversation(by) {
  const stops = entries.filter((entry) => entry.thread || entry.session !== view.session || isChosen(entry));
  const entry = stops[stops.findIndex(isChosen) + by];
  if (!entry) return;
  choose(entry.session, entry.thread);
  byId("list").querySelector('[aria-current="true"]')?.focus();
}

const SHORTCUTS = {
  j: () => step(".call", 1),
  k: () => step(".call", -1),
  n: () => step(".problem", 1),
  p: () => step(".problem", -1),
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
