// The filter: which tests and calls it finds, and marking those calls in the open conversation.

const UNSEARCHED = new Set(["raw", "costliest", "at", "kind", "plain", "rerun"]);
const MAX_HIGHLIGHTS = 2000;

const plain = (text) => text.normalize().replace(DIRECTION_MARKS, "").replace(/\s+/g, " ").toLowerCase();
const filterWords = () => plain(byId("filter").value).trim();

/** Every string in a view. Its numbers are left out, since most are token counts. */
function stringsIn(value) {
  if (typeof value === "string") return value;
  return Object.entries(value ?? {}).map(([key, member]) => !UNSEARCHED.has(key) && stringsIn(member));
}

const searchable = (...texts) => present(texts).map(plain).join("\n");

function callMatches(call, words) {
  call.words ??= searchable(
    stringsIn(call),
    callName(call),
    callFacts(call).map(([, fact]) => fact),
    call.status && `HTTP ${call.status}`,
    call.status >= 400 && (call.refused ? "refused" : "error"),
    call.fault && "fault",
    call.history && historyWords(call.history),
    [...(call.sent ?? []), ...(call.reply ?? [])].map((part) => [labelOf(part), part.error && "error"]),
  );
  return call.words.includes(words);
}

/** Whether the words are in what a test says of itself, apart from its calls. */
function testMatches(session, words) {
  const { name, outcome, reason, failure, causes, drill, overview } = session;
  session.words ??= searchable(stringsIn([name, outcome, reason, failure, causes, drill, overview]));
  return session.words.includes(words);
}

function threadMatches(session, thread, words) {
  return plain(session.cassetteOf(thread)?.cassette ?? "").includes(words) || thread.list.some((call) => callMatches(call, words));
}

/** Marks the calls that match and hides the rest, unless the reader has asked for all. */
function drawMatches() {
  const words = filterWords();
  const matching = [...cards.values()].filter(({ call }) => words && callMatches(call, words)).map(({ card }) => card);
  const marked = new Set(matching);
  const isNarrowed = matching.length > 0 && view.unfiltered !== words;
  for (const { card } of cards.values()) {
    card.classList.toggle("match", marked.has(card));
    card.hidden = isNarrowed && !marked.has(card);
  }
  redraw("matches", [words, view.thread, matching.length, cards.size, isNarrowed], () => {
    for (const card of matching) unfoldMatches(card, words);
    return matching.length && matchBar(matching.length, isNarrowed);
  });
  highlight(words ? [byId("notices"), ...matching] : [], words);
}

function matchBar(matches, isNarrowed) {
  const toggle = button(".link", () => {
    showAllCalls(isNarrowed);
    byId("matches").querySelector("button").focus();
  }, isNarrowed ? "Show all" : "Show only these");
  const words = `${digits(matches)} of ${view.thread.size} ${matches === 1 ? "matches" : "match"}.`;
  return el("p.facts.small", el("strong", words), matches < cards.size && toggle);
}

function showAllCalls(all = true) {
  view.unfiltered = all ? filterWords() : null;
  drawMatches();
}

function unfoldMatches(card, words) {
  for (const toggle of card.querySelectorAll(".fold")) {
    if (plain(toggle.wholeText).includes(words) && !plain(toggle.previousSibling.textContent).includes(words)) toggle.unfold(true);
  }
}

/** Paints the words without changing the elements, where the browser can. */
function highlight(roots, words) {
  if (!CSS.highlights) return;
  const pattern = new RegExp(words.replace(/[^\p{L}\p{N} ]/gu, (mark) => `\\u{${mark.codePointAt(0).toString(16)}}`).replaceAll(" ", "\\s+"), "giu");
  const painted = new Highlight();
  for (const root of roots) {
    const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (painted.size < MAX_HIGHLIGHTS && texts.nextNode()) {
      const node = texts.currentNode;
      for (const { index, 0: found } of node.data.matchAll(pattern)) {
        painted.add(new StaticRange({ startContainer: node, startOffset: index, endContainer: node, endOffset: index + found.length }));
      }
    }
  }
  CSS.highlights.set("filter", painted);
}

/** Follows a change of the filter: opens something that matches, and brings its first matching call into view. */
function applyFilter() {
  view.unfiltered = null;
  const found = matchingPlaces();
  const isOpen = found.some(({ session, thread }) => session === view.session && (!thread || thread === view.thread));
  if (found.length && !isOpen) openPlace(found.find(({ session }) => session === view.session) ?? found[0]);
  else draw();
  remember();
  const first = document.querySelector(".match");
  if (first && !isNarrow() && !isInView(first)) byId("matches").scrollIntoView();
}
