// Building elements. A string only ever becomes a text node, so nothing that a user wrote is parsed as markup.

const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(Infinity).filter(Boolean);

/** `spec` is a tag with its classes, as in "span.dim.small". It is never made from data. */
function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of present(children)) node.append(child);
  return node;
}

function set(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function svg(tag, attributes, ...children) {
  return fill(set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), children);
}

function button(spec, action, ...children) {
  const node = el(`button${spec}`, children);
  node.addEventListener("click", action);
  return node;
}

/** Focuses an element and scrolls to it, even if the filter has hidden its call. */
function goTo(node, block = "center") {
  if (!node) return;
  if (node.closest("[hidden]")) showAllCalls();
  node.tabIndex = -1;
  node.focus({ preventScroll: true });
  node.scrollIntoView({ block: node.offsetHeight > innerHeight - 2 * ROOM ? "start" : block });
}

/** How many pixels of an element must be in the window for it to count as seen. */
const ROOM = 80;
const isNarrow = () => matchMedia("(max-width: 760px)").matches;

function isInView(node) {
  const { top } = node.getBoundingClientRect();
  return top >= 0 && top < innerHeight - ROOM;
}

const digits = new Intl.NumberFormat("en").format;
const count = (number, one, many = `${one}s`) => `${digits(number)} ${number === 1 ? one : many}`;
const tokens = (number, estimated) => (estimated ? "~" : "") + digits(number);
const cents = new Intl.NumberFormat("en", { minimumFractionDigits: 4, maximumFractionDigits: 4 }).format;
const dollars = (amount, estimated) => `${estimated ? "~" : ""}$${amount < 0.0001 ? amount.toFixed(6) : cents(amount)}`;
const sum = (list, measure) => list.reduce((total, member) => total + (measure(member) ?? 0), 0);
