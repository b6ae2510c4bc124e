// Raw JSON, put together from a store (see raw.py) when someone asks for it.

const LONG_STRING = 2000;
const KEPT_OF_STRING = 200;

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
    opened.scrollIntoView({ block: "nearest" });
  }, "JSON");
  return set(toggle, { "aria-expanded": false });
}

/** Long strings, such as an image's base64, are shortened until the reader asks for them. */
function rawSection(name, value) {
  let shortened = 0;
  const short = JSON.stringify(value, (key, member) => {
    if (typeof member !== "string" || member.length <= LONG_STRING) return member;
    shortened++;
    return `${member.slice(0, KEPT_OF_STRING)}… (${count(member.length, "character")})`;
  }, 2);
  const text = set(el("pre", userText(short)), { tabindex: 0 });
  const whole = shortened && button(".link.small", () => {
    fill(text, userText(JSON.stringify(value, null, 2))).focus();
    whole.remove();
  }, `Show ${count(shortened, "long string")} whole`);
  const section = el("details", el("summary", name), text, whole);
  section.open = name !== "Headers";
  section.firstChild.addEventListener("click", () => requestAnimationFrame(() => section.scrollIntoView({ block: "nearest" })));
  return section;
}
