// Names come from users, so they only ever enter the page as text nodes.
const byId = (id) => document.getElementById(id);
const spaces = JSON.parse(byId("data").textContent);
const format = (value) => value.toLocaleString("en", Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
const percent = (share) => `${Math.round(100 * share)}%`;
let space, current;

function element(tag, attributes, ...children) {
  const drawn = ["circle", "line", "text", "title"].includes(tag);
  const made = drawn ? document.createElementNS(byId("map").namespaceURI, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function fill(id, heading, rows) {
  const cell = (content) => content.tagName === "TD" ? content : element("td", {}, content);
  const head = element("tr", {}, ...heading.map((title) => element("th", {}, title)));
  byId(id).replaceChildren(head, ...rows.map((row) => element("tr", {}, ...row.map(cell))));
}

function link(dataset) {
  const button = element("button", { class: "plain" }, dataset.name + (dataset.own ? " (yours)" : ""));
  button.onclick = () => show(dataset);
  return button;
}

function draw() {
  const choice = byId("choice").selectedIndex - 1, wanted = byId("find").value.trim().toLowerCase();
  const share = (dataset) => dataset.matters[choice]?.[0] ?? 0;
  const most = Math.max(0.01, ...space.datasets.map(share));
  const radius = Math.min(1.6, 16 / Math.sqrt(space.datasets.length));
  const dots = space.datasets.map((dataset) => {
    const own = dataset.own ? "var(--warm)" : "var(--grey)";
    const colour = choice < 0 ? own : `color-mix(in srgb, var(--accent) ${percent(share(dataset) / most)}, var(--line))`;
    const style = `--colour: ${colour}; cursor: pointer; opacity: ${dataset.name.toLowerCase().includes(wanted) ? 0.9 : 0.1}`;
    const outline = dataset === current ? "var(--ink)" : dataset.own ? own : "none";
    const place = { cx: dataset.x, cy: dataset.y, r: dataset === current ? 2 : radius };
    const dot = element("circle", { ...place, style, stroke: outline, "stroke-width": 0.4 }, element("title", {}, dataset.name));
    dot.onclick = () => show(dataset);
    return dot;
  });
  const lines = current.neighbours.map(([place]) => {
    const { x, y } = space.datasets[place];
    return element("line", { x1: current.x, y1: current.y, x2: x, y2: y, stroke: "var(--accent)", "stroke-width": 0.25 });
  });
  const style = "font-size: 3.2px; fill: var(--ink); paint-order: stroke; stroke: var(--card); stroke-width: 1px; pointer-events: none";
  const side = current.x > 50 ? { x: current.x - 3, "text-anchor": "end" } : { x: current.x + 3 };
  const names = space.datasets.length > 60 ? [] : captions();
  byId("map").replaceChildren(...lines, ...dots, ...names, element("text", { ...side, y: current.y + 1, style }, current.name.slice(0, 30)));
  const colours = choice < 0 ? "Yours are orange." : `Blue is where ${space.choices[choice]} explains most, up to ${percent(most)}.`;
  byId("legend").textContent = `Datasets that are alike in ${space.basis} are close. Click one. ${colours}`;
}

// A name under each dot that has room for one.
function captions() {
  const placed = [current], style = "font-size: 2.1px; pointer-events: none";
  return space.datasets.flatMap((dataset) => {
    const crowds = (other) => Math.abs(other.x - dataset.x) < 16 && Math.abs(other.y - dataset.y) < 3.5;
    const covers = (other) => Math.abs(other.x - dataset.x) < 8 && Math.abs(other.y - dataset.y - 3.2) < 2.2;
    if (placed.some(crowds) || space.datasets.some(covers)) return [];
    placed.push(dataset);
    return element("text", { x: dataset.x, y: dataset.y + 3.8, "text-anchor": "middle", style }, dataset.name.slice(0, 16));
  });
}

function matters(dataset) {
  return space.choices.map((_, choice) => {
    if (!dataset.matters[choice]) return "";
    const [share, best] = dataset.matters[choice];
    const value = best === null || share < 0.02 ? [] : [element("br", {}), element("small", {}, best)];
    return element("td", { class: "heat", style: `--heat: ${Math.sqrt(share)}` }, percent(share), ...value);
  });
}

function show(dataset) {
  current = dataset;
  const neighbours = dataset.neighbours.map(([place, similarity]) => [space.datasets[place], similarity]);
  byId("name").textContent = dataset.name + (dataset.own ? " (yours)" : "");
  const measured = dataset.designs ? `${format(dataset.designs)} designs measured` : "no scores measured";
  byId("about").textContent = [dataset.description, measured].filter(Boolean).join(" · ");
  fill("best", ["design", dataset.metric], dataset.best.map(([design, score]) => [design, Math.abs(score) < 1000 ? score.toPrecision(4) : format(score)]));
  fill("neighbours", ["dataset", "similarity"], neighbours.map(([other, similarity]) => [link(other), similarity.toFixed(2)]));
  const rows = [dataset, ...neighbours.map(([other]) => other)].map((other) => [link(other), ...matters(other)]);
  const overall = { matters: space.overall.map((share) => [share, null]) };
  fill("matters", ["", ...space.choices.map((name) => name.replaceAll("_", " "))], [["mean of all", ...matters(overall)], ...rows]);
  fill("profile", [], Object.entries(dataset.profile).map(([name, value]) => [name.replaceAll("_", " "), format(value)]));
  draw();
}

function open() {
  space = spaces[byId("space").selectedIndex];
  const options = (names) => names.map((name) => element("option", {}, name));
  byId("choice").replaceChildren(...options(["none", ...space.choices]));
  byId("names").replaceChildren(...options(space.datasets.map((dataset) => dataset.name)));
  byId("find").value = "";
  byId("totals").textContent = `${format(space.results)} scores on ${format(space.datasets.length)} datasets in the space ${space.name}`;
  show(space.datasets.find((dataset) => dataset.own) ?? space.datasets[0]);
}

byId("space").replaceChildren(...spaces.map((each) => element("option", {}, each.name)));
byId("space").onchange = open;
byId("choice").onchange = draw;
byId("find").oninput = () => {
  const wanted = byId("find").value.trim().toLowerCase();
  const found = space.datasets.filter((dataset) => dataset.name.toLowerCase().includes(wanted));
  show(found.find((dataset) => dataset.name.toLowerCase() === wanted) ?? (found.length === 1 ? found[0] : current));
};
open();
