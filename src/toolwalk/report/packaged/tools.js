// Tool coverage, and the function graph around one tool.

const ROWS_SHOWN = 200;
const NEIGHBOURS_SHOWN = 8;
const SVG = "http://www.w3.org/2000/svg";

function showTools() {
  const { count, called, trained, rows, edges } = figures.tools;
  byId("tools").hidden = !count;
  if (!count) return;
  byId("covered").textContent =
    `Of ${counted(count, "tool")}, ${number(called)} were called and ${number(trained)} (${percent(trained, count)}) are in a trained turn.` +
    (rows.length < count ? ` The ${number(rows.length)} most used are listed.` : "");
  byId("tool-search").addEventListener("input", showCoverage);
  showCoverage();
  showGraph(edges.length ? edges[0][1] : 0);
}

function showCoverage() {
  const wanted = byId("tool-search").value.toLowerCase();
  const found = [...figures.tools.rows.entries()].filter(([, [name]]) => name.toLowerCase().includes(wanted));
  const row = ([place, [name, ...counts]]) => [button("button.link", () => showGraph(place), name), ...counts.map(number)];
  fill(
    byId("coverage"),
    table(["Tool", "Offered", "Calls", "Trained"], found.slice(0, ROWS_SHOWN).map(row)),
    found.length > ROWS_SHOWN && make("p.muted", `and ${number(found.length - ROWS_SHOWN)} more. Search to find one.`),
  );
}

function showGraph(place) {
  const { rows, edges, edge_count } = figures.tools;
  const [name] = rows[place];
  const sides = [edges.filter((edge) => edge[1] === place), edges.filter((edge) => edge[0] === place)];
  const [into, outOf] = sides.map((side) => side.slice(0, NEIGHBOURS_SHOWN));
  const heaviest = Math.max(...[...into, ...outOf].map((edge) => edge[3]));
  const nodes = (side, end) => make("ul", side.map((edge) => make("li", neighbour(edge[end], edge[2], edge[3]))));
  const hidden = sides[0].length + sides[1].length - into.length - outOf.length;
  const meaning = Object.keys(figures.status.scenarios).length ? "that this run's chains walked" : "that these conversations follow";
  fill(
    byId("graph"),
    make("div.spread", make("h3", `The function graph around ${name}`), button("button.link", () => readWhere("tool", name), "Read its conversations")),
    make("p.muted", `Edges ${meaning}: what feeds it on the left, and what it feeds on the right.`),
    make("div.graph", nodes(into, 0), lines(into, heaviest, true), make("div.node.chosen", name), lines(outOf, heaviest, false), nodes(outOf, 1)),
    !into.length && !outOf.length && make("p.muted", "No edge touches it."),
    hidden && make("p.muted", `${counted(hidden, "rarer edge")} not drawn.`),
    edges.length < edge_count && make("p.muted", `The report holds ${number(edges.length)} of the run's ${number(edge_count)} edges.`),
  );
}

function neighbour(place, fields, count) {
  const move = () => {
    showGraph(place);
    Object.assign(byId("graph"), { tabIndex: -1 }).focus({ preventScroll: true });
  };
  return button("button.node", move, figures.tools.rows[place][0], make("small", `${fields} · ${number(count)}×`));
}

function lines(side, heaviest, inward) {
  const drawing = document.createElementNS(SVG, "svg");
  drawing.setAttribute("viewBox", "0 0 1 1");
  drawing.setAttribute("preserveAspectRatio", "none");
  side.forEach((edge, n) => {
    const own = (n + 0.5) / side.length;
    const [from, to] = inward ? [own, 0.5] : [0.5, own];
    const path = drawing.appendChild(document.createElementNS(SVG, "path"));
    path.setAttribute("d", `M0 ${from} C.5 ${from} .5 ${to} 1 ${to}`);
    path.setAttribute("stroke-width", 1 + (3 * edge[3]) / heaviest);
  });
  return make("div.lines", drawing);
}
