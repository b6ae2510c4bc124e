function draw() {
  drawTotals();
  drawNav();
  drawDetail();
}

byId("filters").addEventListener("input", drawNav);

if (data.kind === "live") {
  for (const touch of ["pointerdown", "keydown"]) addEventListener(touch, () => (view.following = false));
  poll();
} else {
  view.sessions = data.sessions.map((given) => new Session(given));
  choose(view.sessions[0]);
}
