// The address names the open test, conversation and call, and the filter, so that it can be reloaded or sent on.
// A place is `{ session, thread, call }`, where `call` is a number and the last two may be missing.

function addressOf({ session, thread, call }) {
  const fields = {
    test: session?.key,
    log: cursor.feed,
    conversation: !call && thread && session.threads.size > 1 && String(thread.number),
    call,
    filter: byId("filter").value,
    problems: byId("troubled").checked && "1",
  };
  return `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;
}

function placeLink(place, words) {
  const link = set(el("a.link", words), { href: addressOf(place) });
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    choose(place);
  });
  return link;
}

/** Writes the open place into the address. With `push`, Back returns to the place before. */
function remember(push = false) {
  const address = addressOf(view);
  if (address === (location.hash || "#")) return;
  try {
    history[push ? "pushState" : "replaceState"](null, "", address);
  } catch {
    // A sandboxed frame may not change its address, and Safari limits how often a page does.
  }
}

function openPlace({ session, thread, call }) {
  thread = session?.threadOf(call) ?? thread ?? session?.firstMatch(filterWords()) ?? session?.foremost;
  if (thread !== view.thread || session !== view.session || !call) document.querySelector("main").scrollTop = 0;
  Object.assign(view, { session, thread, call, stale: "" });
  draw();
}

function showCall() {
  goTo(cards.get(view.call)?.card, "start");
}

/** Goes to a place at the reader's wish. */
function choose(place) {
  openPlace(place);
  remember(true);
  showCall();
}

/** Goes to a call of the open conversation, or to something in one, so that Back returns. */
function jumpTo(node) {
  view.call = node.closest(".call").number;
  remember(true);
  goTo(node);
}

/** Opens what the address names, or the nearest thing to it and a line that says what is missing. */
function followAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  byId("filter").value = fields.get("filter") ?? "";
  byId("troubled").checked = fields.has("problems");
  const { place, missing } = placeAt(fields);
  openPlace(place);
  view.stale = missing ? `The address names ${missing}, which this page does not hold.` : "";
  drawDetail();
  showCall();
}

function placeAt(fields) {
  const [test, log, conversation, call] = ["test", "log", "conversation", "call"].map((name) => fields.get(name));
  const first = { session: view.sessions[0] };
  const session = test ? view.sessions.find((one) => one.key === test) : first.session;
  if (!session) return { place: first, missing: test && `the test ${test}` };
  if (log && log !== cursor.feed) return { place: first, missing: "the log from before a reset or a restart" };
  if (call && !session.threadOf(Number(call))) return { place: { session }, missing: `call ${call}` };
  const thread = conversation ? session.threads.get(Number(conversation)) : undefined;
  if (conversation && !thread) return { place: { session }, missing: `the conversation from call ${conversation}` };
  return { place: { session, thread, call: Number(call) || undefined } };
}

function watchAddress() {
  history.scrollRestoration = "manual";
  addEventListener("popstate", followAddress);
  document.querySelector("main").addEventListener("focusin", ({ target }) => {
    if (target.matches("a")) return; // Following it adds to the history, and must not replace the place before.
    view.call = target.closest(".call")?.number;
    remember();
  });
}
