// Everything is built from nodes and text. No string is ever read as markup.

const byId = (id) => document.getElementById(id);
const { figures, conversations } = JSON.parse(byId("data").textContent);

/** `spec` is a tag and its classes, such as "p.muted". */
function make(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, children);
}

/** Leaves out children that are missing, false or empty. */
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

function button(spec, action, ...children) {
  const element = make(spec, children);
  element.type = "button";
  element.addEventListener("click", action);
  return element;
}

function fold(title, ...children) {
  return make("details", make("summary", title), children);
}

function table(titles, rows) {
  const row = (cell, values) => make("tr", values.map((value) => make(cell, value)));
  return make("table", make("thead", row("th", titles)), make("tbody", rows.map((values) => row("td", values))));
}

const number = (value) => Math.round(value).toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (part, whole) => (whole ? `${+((100 * part) / whole).toFixed(1)}%` : "0%");
const money = (sum) => (sum === null ? "no price" : sum.toFixed(sum >= 1 ? 2 : 4));
