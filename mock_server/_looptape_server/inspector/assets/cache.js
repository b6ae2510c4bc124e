// Where a cached prefix broke: the place, both texts, and what it cost.

/** Explains the first of these calls, and adds up what they all lost. */
function cacheBreakBox(calls) {
  const [{ number, cacheBreak: { earlier, reason, texts, fix } }] = calls;
  const breaks = calls.map((call) => call.cacheBreak);
  const cost = breaks.every((one) => one.cost !== null) && sum(breaks, (one) => one.cost);
  const lost = `Lost: ${count(sum(breaks, (one) => one.lost), "cached token")} in ${count(calls.length, "call")}`;
  return el(
    "div.cache",
    el("p.text", userText(reason)),
    texts.map((text, at) => plainRow(`call ${at ? number : earlier}`, el("pre", fromDifference(text, texts[1 - at], at ? "ins" : "del")))),
    el("p.text", lost, cost && `, which cost ${dollars(cost)} more than reading them`, " (estimated)."),
    el("p.text", el("strong", "Fix: "), coded(fix)),
  );
}

/** A text, with the stretch in which it differs from another marked. */
function fromDifference(text, other, tag) {
  const [ours, theirs] = [[...text], [...other]];
  const most = Math.min(ours.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < most && ours[head] === theirs[head]) head++;
  while (head + tail < most && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const [before, changed, after] = [[0, head], [head, ours.length - tail], [ours.length - tail]].map((ends) => ours.slice(...ends).join(""));
  return el("bdi", before, changed && el(tag, changed), after);
}

/** Folded, since the chart explains the first break, and two conversations may differ on purpose. */
function cacheBreakOf(call) {
  const title = call.cacheBroke ? "Where the cache broke" : `Did not read what call ${call.cacheBreak.earlier} had cached`;
  return el("details.padded.small", el("summary.dim", title), cacheBreakBox([call]));
}
