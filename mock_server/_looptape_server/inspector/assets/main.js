function draw() {
  drawTotals();
  drawNav();
  drawDetail();
}

byId("filters").addEventListener("input", applyFilter);
watchAddress();

if (data.kind === "live") {
  view.following = !location.hash;
  for (const touch of ["pointerdown", "keydown"]) addEventListener(touch, () => (view.following = false));
  poll();
} else {
  view.sessions = sessionsOf(data.sessions);
  drawNotes();
  followAddress();
}
