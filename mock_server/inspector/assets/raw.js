// Raw JSON, put together from a store (see raw.py) when someone asks for it.

function unpack([kind, what], store) {
  if (kind === "value") return JSON.parse(store.values[what], exactNumbers);
  if (kind === "object") return Object.fromEntries(what.map(([key, member]) => [key, unpack(member, store)]));
  const list = [];
  for (let cell = what; cell >= 0; cell = store.cells[cell][0]) list.push(unpack(["value", store.cells[cell][1]], store));
  return list.reverse();
}

function exactNumbers(key, value, context) {
  return typeof value === "number" && context?.source && JSON.rawJSON ? JSON.rawJSON(context.source) : value;
}

function rawButton(call, session) {
  let panel = null;
  const toggle = button(".link.json", async () => {
    set(toggle, { "aria-expanded": !panel });
    panel?.remove();
    const opened = (panel = panel ? null : el("div.raw"));
    if (!opened) return;
    toggle.closest(".call").append(opened);
    try {
      const { raw, store } = call.raw ? { raw: call.raw, store: session.store } : await fetchRaw(call);
      fill(opened, Object.entries(raw).map(([name, reference]) => rawSection(name, unpack(reference, store))));
    } catch (error) {
      fill(opened, el("p.error", error.message));
    }
  }, "JSON");
  return set(toggle, { "aria-expanded": false });
}

function rawSection(name, value) {
  const section = el("details", el("summary", name), set(el("pre", JSON.stringify(value, null, 2)), { tabindex: 0 }));
  section.open = name !== "Headers";
  return section;
}
