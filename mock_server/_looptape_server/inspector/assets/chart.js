// Input tokens: per call, by what the cache did with them, and in total, with the share of the costliest tool result.

const LABELLED_BARS = 12;
const BAR_HEIGHT = 88; // Of 100. The rest is room for a mark.
const MARK_HEIGHT = 7;

function chart(calls, open) {
  if (calls.filter((call) => call.input).length < 2) return null;
  const costliest = calls.findLast((call) => call.costliest)?.costliest;
  const carries = (call) => costliest && call.number >= costliest.first && call.number <= costliest.last;
  const each = calls.map((call) => ({
    call,
    all: call.input ?? 0,
    share: carries(call) ? Math.min(costliest.tokens, call.input ?? 0) : 0,
    estimated: call.input && call.estimated,
    layers: cacheLayers(call),
    broke: call.cacheBroke,
  }));
  let total = { all: 0, share: 0, estimated: false };
  const running = each.map(({ call, all, share, estimated }) => {
    total = { call, all: total.all + all, share: total.share + share, estimated: total.estimated || estimated };
    return { ...total, layers: [{ name: "cost", size: total.share }, { name: "bar", size: total.all - total.share }] };
  });
  const broken = calls.filter((call) => call.cacheBroke && call.cacheBreak);
  const peak = each.reduce((most, bar) => (bar.all > most.all ? bar : most));
  return el(
    "section.card.padded",
    el(
      "div.plots",
      plot("Input tokens per call", `${tokens(peak.all, peak.estimated)} at most`, each, peak.all, open),
      plot("Running total", tokens(total.all, total.estimated) + (total.estimated ? " (estimated)" : ""), running, total.all, open),
    ),
    legend(calls, open),
    costliest && verdict(costliest, total),
    broken.length && cacheBreakBox(broken),
  );
}

/** The parts of a call's bar, from the bottom up. */
function cacheLayers({ input = 0, cached = 0, written = 0 }) {
  return [
    { name: "read", size: cached, label: "read from the cache" },
    { name: "written", size: written, label: "written to it" },
    { name: "bar", size: input - cached - written, label: "uncached" },
  ];
}

function legend(calls, open) {
  const broken = calls.filter((call) => call.cacheBroke);
  if (!broken.length && !calls.some((call) => call.cached || call.written)) return null;
  const [input, cached, written] = ["input", "cached", "written"].map((key) => sum(calls, (call) => call[key]));
  const keys = cacheLayers({ input, cached, written }).map(({ name, size, label }) => el(`span.key.${name}`, `${digits(size)} ${label}`));
  const breaks = broken.length && el(
    "span.key.broke",
    "The cache broke at ",
    button(".link", () => open(broken[0]), `call ${broken[0].number}`),
    broken.length > 1 && `, and at ${digits(broken.length - 1)} more`,
  );
  return el("p.facts.legend.small", keys, breaks);
}

function plot(title, figure, bars, top, open) {
  const width = bars.length > 80 ? 1 : Math.min(0.8, bars.length / 10);
  const reading = el("span", figure);
  const groups = bars.map(({ call, all, estimated, layers, broke }, at) => {
    const x = at + (1 - width) / 2;
    const shown = layers.filter(({ size }) => size);
    let y = 100;
    const rects = shown.map(({ name, size }) => {
      const height = (BAR_HEIGHT * size) / top;
      y -= height;
      return svg("rect", { class: name, x, width, y, height });
    });
    const mark = broke && svg("rect", { class: "broke", x, width, y: y - (100 - BAR_HEIGHT), height: MARK_HEIGHT });
    const facts = shown.map(({ size, label }) => label && `${digits(size)} ${label}`);
    const words = present([`Call ${call.number}: ${tokens(all, estimated)}`, facts, broke && "The cache broke here."]).join("\n");
    const slot = svg("rect", { class: "slot", x: at, width: 1, y: 0, height: 100 });
    const group = svg("g", { role: "button", tabindex: at ? -1 : 0, "aria-label": words }, svg("title", {}, words), slot, rects, mark);
    group.addEventListener("click", () => open(call));
    group.addEventListener("keydown", (event) => onBarKey(event, () => open(call)));
    group.addEventListener("focus", () => fill(reading, words.split("\n")[0]));
    group.addEventListener("blur", () => fill(reading, figure));
    return group;
  });
  const few = bars.length <= LABELLED_BARS;
  const frame = { viewBox: `0 0 ${bars.length} 100`, preserveAspectRatio: "none", "shape-rendering": "crispEdges" };
  return el(
    "figure",
    el("figcaption", el("strong", title), reading),
    svg("svg", { ...frame, role: "group", "aria-label": `${title}: ${figure}` }, groups),
    el(few ? "div.axis.each" : "div.axis", (few ? bars : [bars[0], bars.at(-1)]).map(({ call }) => el("span", String(call.number)))),
  );
}

/** A plot is one stop for Tab. The arrows, Home and End move among its bars, and Enter opens a bar's call. */
function onBarKey(event, activate) {
  const bar = event.currentTarget;
  const moves = { ArrowLeft: bar.previousSibling, ArrowRight: bar.nextSibling, Home: bar.parentNode.firstChild, End: bar.parentNode.lastChild };
  if (event.key === "Enter" || event.key === " ") activate();
  else if (!Object.hasOwn(moves, event.key) || event.altKey) return;
  else if (moves[event.key]) {
    bar.tabIndex = -1;
    set(moves[event.key], { tabindex: 0 }).focus();
  }
  event.preventDefault();
}

/** The row of a result. If the call that first paid for it was a retry, the row is in the attempt before. */
function resultRow({ first, at }) {
  const upToFirst = [...cards.values()].filter(({ call }) => call.number <= first).map(({ card }) => card);
  const rows = upToFirst.flatMap((card) => [...card.querySelectorAll(".part:not(.problem .part)")]);
  return rows.findLast(({ toolPart }) => toolPart?.kind === "tool_result" && toolPart.at === at) ?? upToFirst.at(-1);
}

function verdict(costliest, total) {
  const follow = () => jumpTo(resultRow(costliest) ?? byId("calls").firstChild);
  const percent = Math.round((100 * total.share) / total.all);
  return el(
    "p.verdict",
    "Costliest tool result: ",
    button(".link.tool", follow, userText(costliest.name || "a result")),
    ` from call ${costliest.first}. ${tokens(costliest.tokens, true)} tokens × ${count(costliest.times, "call")}`,
    `${costliest.total < costliest.tokens * costliest.times ? ", less where a call counted fewer," : ""} = ${tokens(costliest.total, true)}, or ${percent ? `${percent}%` : "under 1%"} of the input shown.`,
  );
}
