function draw() {
  drawTotals();
  drawNav();
  drawDetail();
}

byId("filters").addEventListener("input", drawNav);

if (data.kind === "live") {
  poll();
} else {
  view.sessions = data.sessions.map((given) => new Session(given));
  choose(view.sessions[0]);
}
