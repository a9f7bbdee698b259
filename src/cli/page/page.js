"use strict";

const ROW = 24; // as in the style
const LANE = 12;
const MOST_WEIGHTS = 20;

const read = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "null");
const inspection = read("inspection");
const profile = read("profile");
const layers = read("layers")?.layers ?? [];
const variant = inspection.variants[0];
const kernels = variant?.kernels ?? [];

// Children that are strings become text nodes, and nothing here parses markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function scaled(value, base, units) {
  const power = Math.min(Math.floor(Math.log(Math.max(value, 1)) / Math.log(base)), units.length - 1);
  return `${power ? Number((value / base ** power).toPrecision(3)) : value}${units[power]}`;
}
const count = (value) => scaled(value, 1000, ["", " k", " M", " G", " T"]);
const bytes = (value) => scaled(value, 1024, [" B", " KiB", " MiB", " GiB"]);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const tally = (counts) => Object.entries(counts).sort((a, b) => b[1] - a[1]);
const nameOf = (item) => item.sources.join(", ") || (item.operators ?? [item.strategy]).join(", ");

function section(id, title, note, ...content) {
  document.querySelector("nav").append(html("a", { href: `#${id}` }, title));
  document.querySelector("main").append(html("section", { id }, html("h2", {}, title), html("p", {}, note), ...content));
}

// A column is a heading, a function of an item and its position, and perhaps a class.
function table(items, columns, pick) {
  const cell = (value, kind = "") => html("td", { class: kind, title: typeof value === "string" ? value : "" }, value);
  const rows = items.map((item, i) => html("tr", {}, columns.map(([, of, kind]) => cell(of(item, i), kind))));
  const head = html("tr", {}, columns.map(([title, , kind = ""]) => html("th", { class: kind }, title)));
  for (const [i, item] of pick ? items.entries() : []) {
    item.row = rows[i];
    item.row.onclick = () => pick(item);
  }
  return html("table", { class: pick ? "pickable" : "" }, html("thead", {}, head), html("tbody", {}, rows));
}

function link() {
  const kernelsOf = new Map();
  for (const [number, kernel] of kernels.entries()) {
    Object.assign(kernel, { number, layers: [] });
    for (const source of kernel.sources) kernelsOf.set(source, [...(kernelsOf.get(source) ?? []), kernel]);
  }
  for (const timed of profile?.kernels ?? []) kernels[timed.kernel].timed = timed;
  for (const [place, layer] of layers.entries()) {
    const isPort = ["input", "output"].includes(layer.operators[0]);
    const own = new Set(isPort ? [] : layer.sources.flatMap((source) => kernelsOf.get(source) ?? []));
    Object.assign(layer, { place, isPort, kernels: [...own], readers: [], edges: [] });
    for (const kernel of own) kernel.layers.push(layer);
    for (const earlier of layer.reads) layers[earlier].readers.push(layer);
  }
}

function show(item, related, facts) {
  for (const node of document.querySelectorAll(".picked, .related")) node.classList.remove("picked", "related");
  item.row.classList.add("picked");
  for (const node of related) node.classList.add("related");
  const known = facts.filter(([, value]) => value?.length);
  const panel = document.querySelector("aside");
  panel.replaceChildren(html("dl", {}, known.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)])));
  panel.hidden = false;
}

function goTo(item) {
  item.row.scrollIntoView({ block: "center" });
  item.row.click();
}
const anchor = (item, text = nameOf(item)) => Object.assign(html("a", {}, text), { onclick: () => goTo(item) });

function pickLayer(layer) {
  const fused = layer.kernels.flatMap((kernel) => kernel.layers.map((other) => other.row));
  show(layer, [...fused, ...layer.edges], [
    ["Node", nameOf(layer)],
    ["Computes", `${layer.operators.join(", ")} → ${layer.type}`],
    ["Weights", layer.weights.join(", ")],
    ["Reads", layer.reads.map((place) => anchor(layers[place]))],
    ["Read by", layer.readers.map((reader) => anchor(reader))],
    ["Kernels", layer.kernels.map((kernel) => anchor(kernel, `${kernel.number}: ${kernel.strategy}`))],
  ]);
}

function pickKernel(kernel) {
  const { timed } = kernel;
  show(kernel, kernel.layers.map((layer) => layer.row), [
    ["Kernel", `${kernel.number}: ${kernel.strategy}`],
    ["Time", timed && `${timed.ms.toFixed(4)} ms, ${percent(timed.roofline_share)} of the limit of ${timed.bound}`],
    ["Nodes", layers.length ? kernel.layers.map((layer) => anchor(layer)) : kernel.sources.join(", ")],
  ]);
}

// As in a log of commits, a value keeps one lane from its row down to that of its last reader.
function drawEdges() {
  const busyUntil = [];
  const x = (layer) => LANE * (layer.lane + 0.5);
  const y = (layer) => ROW * (layer.place + 1.5);
  const paths = [];
  for (const layer of layers) {
    const free = busyUntil.findIndex((end) => end <= layer.place);
    layer.lane = free < 0 ? busyUntil.length : free;
    busyUntil[layer.lane] = layer.readers.at(-1)?.place ?? layer.place;
    for (const from of layer.reads.map((place) => layers[place])) {
      const bend = `V${y(layer) - ROW / 2}Q${x(from)} ${y(layer)} ${x(layer)} ${y(layer)}`;
      paths.push(svg("path", { d: `M${x(from)} ${y(from)}${bend}` }));
      for (const end of [from, layer]) end.edges.push(paths.at(-1));
    }
  }
  const dots = layers.map((it) => svg("circle", { cx: x(it), cy: y(it), r: 3.5, class: it.isPort ? "port" : "" }));
  return svg("svg", { width: LANE * busyUntil.length, height: ROW * (layers.length + 1) }, paths, dots);
}

function addSummary() {
  const { graph } = inspection;
  const figures = [
    graph && ["operators", count(Object.values(graph.operators).reduce((a, b) => a + b, 0))],
    graph && ["nodes deep", count(graph.depth)],
    graph?.multiply_accumulates != null && ["multiply-accumulates", count(graph.multiply_accumulates)],
    graph && [`weights, ${percent(graph.sparsity)} zeros`, count(graph.weight_elements)],
    variant && [`kernels for ${variant.target}`, count(kernels.length)],
    variant?.peak_bytes && ["peak memory", bytes(variant.peak_bytes)],
    profile && [`on ${profile.threads} thread${profile.threads > 1 ? "s" : ""}`, `${profile.median_ms.toPrecision(3)} ms`],
  ].filter(Boolean);
  const ports = ["inputs", "outputs", "state"].flatMap((side) => inspection[side].map((port) => ({ side, ...port })));
  const others = inspection.variants.slice(1).map((it) => it.target);
  const notes = [
    graph ? `Uses ${graph.features.join(", ")}.` : "An artifact holds no graph.",
    ports.some((port) => !port.shape.every(Number.isInteger)) && "Counts take each open size as 1.",
    others.length && `It also has code for ${others.join(", ")}.`,
  ];
  section("summary", "Summary", notes.filter(Boolean).join(" "),
    html("div", { class: "figures" }, figures.map(([name, value]) => html("div", {}, html("b", {}, value), name))),
    html("details", ports.length > 8 ? {} : { open: "" }, html("summary", {}, `${ports.length} inputs and outputs`),
      table(ports, [["", (it) => it.side], ["Name", (it) => it.name], ["Type", (it) => `${it.dtype}[${it.shape.join(", ")}]`]])));
}

function addGraph() {
  const numbers = (layer) => layer.kernels.map((kernel) => kernel.number).join(", ");
  const rows = table(layers, [
    ["Node", (it) => it.sources.join(", ")],
    ["Operators", (it) => [...new Set(it.operators)].join(", ")],
    ["Result", (it) => it.type],
    ["MACs", (it) => (it.multiply_accumulates ? count(it.multiply_accumulates) : ""), "number"],
    ["Kernels", numbers],
  ], pickLayer);
  let [last, isBanded] = [null, false];
  for (const layer of layers) {
    const own = layer.kernels.at(-1) ?? last;
    [last, isBanded] = [own, isBanded !== (own !== last)];
    layer.row.classList.toggle("banded", isBanded);
  }
  section("graph", "Graph", "Data flows down the lines. The shade changes where a new kernel starts. Click a row for more.",
    html("div", { class: "graph" }, drawEdges(), rows));
}

function addKernels() {
  const slowest = (profile?.kernels ?? []).reduce((most, timed) => Math.max(most, timed.ms), 0);
  const ifTimed = (of) => (kernel) => (kernel.timed ? of(kernel.timed) : "");
  const bar = (it) => [html("span", { class: "bar", style: `width:${(80 * it.ms) / slowest}px` }), percent(it.ms / profile.median_ms)];
  const times = [
    ["ms", ifTimed((it) => it.ms.toFixed(4)), "number"],
    ["Share", ifTimed(bar)],
    ["Roofline", ifTimed((it) => `${percent(it.roofline_share)} of ${it.bound}`)],
  ];
  section("kernels", "Kernels", "In the order of their launches, each with the nodes that it computes.", table(kernels, [
    ["", (it) => `${it.number}`, "number"],
    ...(profile ? times : []),
    ["Strategy", (it) => it.strategy],
    ["Nodes", (it) => it.sources.join(", ")],
  ], pickKernel));
}

function addRoofline() {
  const [left, right, top, bottom] = [60, 700, 20, 320];
  const { peak_gflops: peak, weight_gbps: bandwidth } = profile;
  const points = profile.kernels.filter((it) => it.operations > 0 && it.bytes > 0 && it.gflops > 0);
  const decades = (values) => {
    const logs = values.map(Math.log10);
    return [Math.floor(logs.reduce((a, b) => Math.min(a, b))), Math.ceil(logs.reduce((a, b) => Math.max(a, b)))];
  };
  const across = decades([peak / bandwidth / 10, peak / bandwidth * 2, ...points.map((it) => it.operations / it.bytes)]);
  const up = decades([bandwidth * 10 ** across[0], peak, ...points.map((it) => it.gflops)]);
  const axis = ([low, high], from, to) => (value) => from + ((to - from) * (Math.log10(value) - low)) / (high - low);
  const [x, y] = [axis(across, left, right), axis(up, bottom, top)];
  const ticks = ([low, high]) => Array.from({ length: high - low + 1 }, (_, i) => Number(`1e${low + i}`));
  const label = (text, at, anchor) => svg("text", { x: at[0], y: at[1], "text-anchor": anchor }, `${text}`);
  const dot = (it) => {
    const circle = { cx: x(it.operations / it.bytes), cy: y(it.gflops), r: 3 + 20 * Math.sqrt(it.ms / profile.median_ms) };
    const node = svg("circle", circle, svg("title", {}, `${it.kernel}: ${it.strategy}`));
    return Object.assign(node, { onclick: () => pickKernel(kernels[it.kernel]) });
  };
  section("roofline", "Roofline",
    `This machine peaks at ${peak.toFixed(0)} GFLOP/s, and reads these weights at ${bandwidth.toFixed(0)} GB/s. ` +
    "A larger dot takes longer. One whose data is in a cache can pass the slope.",
    svg("svg", { width: right + 30, height: bottom + 45 },
      ticks(across).flatMap((it) => [svg("path", { class: "grid", d: `M${x(it)} ${top}V${bottom}` }), label(it, [x(it), bottom + 16], "middle")]),
      ticks(up).flatMap((it) => [svg("path", { class: "grid", d: `M${left} ${y(it)}H${right}` }), label(it, [left - 8, y(it) + 4], "end")]),
      label("Operations for each byte", [(left + right) / 2, bottom + 36], "middle"),
      label("GFLOP/s", [left + 6, top - 6], "start"),
      svg("path", { class: "roof", d: `M${left} ${y(bandwidth * 10 ** across[0])}L${x(peak / bandwidth)} ${y(peak)}H${right}` }),
      points.map(dot)));
}

function addCounts({ operators, weights, calls }) {
  section("operators", "Operators", "By Kiln's names, before any optimisation.",
    table(tally(operators), [["Operator", (it) => it[0]], ["Count", (it) => `${it[1]}`, "number"]]));
  const largest = [...weights].sort((a, b) => b.bytes - a.bytes).slice(0, MOST_WEIGHTS);
  section("weights", "Weights", `The largest ${largest.length} of ${weights.length}.`, table(largest, [
    ["Name", (it) => it.name],
    ["Type", (it) => it.type],
    ["Size", (it) => bytes(it.bytes), "number"],
    ["Zeros", (it) => percent(it.zeros / it.elements), "number"],
  ]));
  section("calls", "Calls", "Which composite operators, branches and loops use which, and how often in all.",
    table(Object.entries(calls), [["Caller", (it) => it[0]], ["Calls", (it) => tally(it[1]).map((call) => call.join(" ×")).join(", ")]]));
}

function findNext(text) {
  const items = layers.length ? layers : kernels;
  const start = items.findIndex((item) => item.row.classList.contains("picked")) + 1;
  const matches = (item) => [...item.sources, ...(item.operators ?? [])].some((it) => it.toLowerCase().includes(text));
  const found = items.slice(start).find(matches) ?? items.find(matches);
  if (found) goTo(found);
}

document.title = document.querySelector("h1").textContent = inspection.name;
link();
addSummary();
if (profile) addRoofline();
if (layers.length) addGraph();
if (variant) addKernels();
if (inspection.graph) addCounts(inspection.graph);
document.getElementById("search").onkeydown = (event) => {
  if (event.key === "Enter") findNext(event.target.value.toLowerCase());
};
document.onkeydown = (event) => {
  if (event.key === "Escape") document.querySelector("aside").hidden = true;
};
