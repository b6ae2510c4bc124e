// Input tokens per call and in total, with the share of the tool result that has cost most.

const LABELLED_BARS = 12;

function chart(calls, open) {
  if (calls.filter((call) => call.input).length < 2) return null;
  const costliest = calls.findLast((call) => call.costliest)?.costliest;
  const carries = (call) => costliest && call.number >= costliest.first && call.number <= costliest.last;
  const each = calls.map((call) => ({
    call,
    all: call.input ?? 0,
    share: carries(call) ? Math.min(costliest.tokens, call.input ?? 0) : 0,
    estimated: call.input && call.estimated,
  }));
  let total = { all: 0, share: 0, estimated: false };
  const running = each.map(({ call, all, share, estimated }) => {
    return (total = { call, all: total.all + all, share: total.share + share, estimated: total.estimated || estimated });
  });
  const peak = each.reduce((most, bar) => (bar.all > most.all ? bar : most));
  return el(
    "section.card.padded",
    el(
      "div.plots",
      plot("Input tokens per call", `${tokens(peak.all, peak.estimated)} at most`, each, peak.all, open),
      plot("Running total", tokens(total.all, total.estimated) + (total.estimated ? " (estimated)" : ""), running, total.all, open),
    ),
    costliest && verdict(costliest, total),
  );
}

function plot(title, figure, bars, top, open) {
  const width = bars.length > 80 ? 1 : Math.min(0.8, bars.length / 10);
  const groups = bars.map(({ call, all, share, estimated }, at) => {
    const rect = (name, value) => svg("rect", { class: name, x: at + (1 - width) / 2, width, y: 100 - (100 * value) / top, height: (100 * value) / top });
    const tip = svg("title", {}, `Call ${call.number}: ${tokens(all, estimated)}`);
    const slot = svg("rect", { class: "slot", x: at, width: 1, y: 0, height: 100 });
    const group = svg("g", {}, tip, slot, rect("bar", all), share && rect("cost", share));
    group.addEventListener("click", () => open(call));
    return group;
  });
  const few = bars.length <= LABELLED_BARS;
  const frame = { viewBox: `0 0 ${bars.length} 100`, preserveAspectRatio: "none", "shape-rendering": "crispEdges" };
  return el(
    "figure",
    el("figcaption", el("strong", title), el("span", figure)),
    svg("svg", { ...frame, role: "img", "aria-label": `${title}: ${figure}` }, groups),
    el(few ? "div.axis.each" : "div.axis", (few ? bars : [bars[0], bars.at(-1)]).map(({ call }) => el("span", String(call.number)))),
  );
}

function verdict(costliest, total) {
  const find = () => [...byId("calls").querySelectorAll(".part")].find(({ toolPart }) => {
    return toolPart?.kind === "tool_result" && toolPart.id === costliest.id;
  });
  const percent = Math.round((100 * total.share) / total.all);
  return el(
    "p.verdict",
    "Costliest tool result: ",
    button(".link.tool", () => goTo(find()), costliest.name || costliest.id),
    ` from call ${costliest.first}. ${tokens(costliest.tokens, true)} tokens × ${count(costliest.times, "call")}`,
    ` = ${tokens(costliest.tokens * costliest.times, true)}, or ${percent ? `${percent}%` : "under 1%"} of the input shown.`,
  );
}
