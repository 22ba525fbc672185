"use strict";
// Tokens reach the page only as text nodes or as canvas text, so none can become markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const MEANINGS = {
  encoder: "Each word of the source looks at the source.",
  decoder: "Each word of the translation looks at itself and at those before it.",
  cross: "To predict each word of the translation, the decoder looks at the source.",
};
const ALL = "all";
const chosen = { kind: "cross", layer: null, head: null, query: 0 };
let isPinned = false; // a word that was clicked or reached by keys does not follow the pointer

const tokens = () => data.tokens[chosen.kind];
const headsOfKind = () => data.heads.filter((each) => each.kind === chosen.kind);
const headsOfLayer = () => headsOfKind().filter((each) => each.layer === chosen.layer);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Choosing

function offer(name, choices) {
  const values = [...new Set(choices)];
  if (!values.includes(chosen[name])) chosen[name] = values[0];
  const labels = values.map((value) => {
    const onchange = () => choose(name, value);
    const checked = value === chosen[name];
    const radio = element("input", { type: "radio", name, value, checked, onchange });
    return element("label", {}, radio, ` ${value}`);
  });
  byId(name).lastElementChild.replaceChildren(...labels);
}

function choose(name, value) {
  chosen[name] = value;
  if (name === "kind") layOutKind();
  if (name === "kind" || name === "layer") layOutMaps();
  show();
}

function pin(query) {
  isPinned = true;
  choose("query", query);
}

function point(query) {
  if (!isPinned) choose("query", query);
}

document.onkeydown = (event) => {
  if (event.key === "Escape") isPinned = false;
};

function layOutKind() {
  const heads = headsOfKind().map((each) => each.head);
  offer("layer", headsOfKind().map((each) => each.layer));
  offer("head", new Set(heads).size > 1 ? [...heads, ALL] : heads);
  byId("meaning").textContent = MEANINGS[chosen.kind];
  chosen.query = Math.min(chosen.query, tokens().queries.length - 1);
  const buttons = tokens().queries.map((token, place) => {
    const events = { onpointermove: () => point(place), onfocus: () => pin(place), onclick: () => pin(place) };
    return element("button", events, element("bdi", {}, token));
  });
  byId("queries").replaceChildren(...buttons);
}

byId("queries").onkeydown = (event) => {
  const buttons = byId("queries").children;
  const [before, after] = [chosen.query - 1, chosen.query + 1];
  const moves = { ArrowUp: before, ArrowLeft: before, ArrowDown: after, ArrowRight: after };
  const place = { ...moves, Home: 0, End: buttons.length - 1 }[event.key];
  if (place === undefined) return;
  event.preventDefault();
  buttons[place]?.focus();
};

// The chosen word

function show() {
  [...byId("queries").children].forEach((button, place) => {
    button.setAttribute("aria-pressed", place === chosen.query);
    button.tabIndex = place === chosen.query ? 0 : -1;
  });
  [...byId("predictions").tBodies[0].rows].forEach((row, place) => {
    row.classList.toggle("chosen", chosen.kind !== "encoder" && place === chosen.query);
  });
  const columns = chosen.head === ALL ? columnsOfAllHeads() : columnsOfSteps();
  showTable(columns);
  showLines(columns.at(-1).values);
  showMaps();
}

function columnsOfSteps() {
  const head = headsOfLayer().find((each) => each.head === chosen.head);
  const columns = [
    { title: `score: ${head.formula}`, values: head.scores[chosen.query] },
    { title: "weight: softmax", values: head.weights[chosen.query], isShare: true },
  ];
  if (head.products) columns.unshift({ title: "product: q·k", values: head.products[chosen.query] });
  return columns;
}

function columnsOfAllHeads() {
  const columns = headsOfLayer().map((each) => (
    { title: `head ${each.head}`, values: each.weights[chosen.query], isShare: true }
  ));
  const mean = (key) => columns.reduce((sum, each) => sum + each.values[key], 0) / columns.length;
  return [...columns, { title: "mean", values: tokens().keys.map((_, key) => mean(key)), isShare: true }];
}

function showTable(columns) {
  const titles = ["attends to", ...columns.map((each) => each.title)];
  const rows = tokens().keys.map((token, key) => {
    const name = element("th", { scope: "row" }, element("bdi", {}, token));
    return element("tr", {}, name, ...columns.map((each) => cell(each.values[key], each.isShare)));
  });
  byId("steps").tHead.replaceChildren(element("tr", {}, ...titles.map((each) => element("th", {}, each))));
  byId("steps").tBodies[0].replaceChildren(...rows);
}

function cell(value, isShare) {
  if (value === null) return element("td", { className: "hidden-key" }, "masked");
  if (!isShare) return element("td", {}, value.toFixed(2));
  return element("td", { className: "share", style: `--share: ${100 * value}%` }, value.toFixed(3));
}

function showLines(weights) {
  const svg = byId("lines");
  const row = byId("queries").firstElementChild.offsetHeight;
  svg.setAttribute("height", row * Math.max(tokens().queries.length, weights.length));
  svg.replaceChildren(...weights.map((opacity, key) => {
    const line = document.createElementNS(svg.namespaceURI, "line");
    const ends = { x1: 0, y1: row * (chosen.query + 0.5), x2: "100%", y2: row * (key + 0.5) };
    Object.entries({ ...ends, opacity }).forEach((each) => line.setAttribute(...each));
    return line;
  }));
}

// Heat maps

function layOutMaps() {
  byId("maps").replaceChildren(...headsOfLayer().map((head) => {
    const caption = element("figcaption", {}, `Head ${head.head}`);
    return element("figure", {}, caption, ...heatMap(head));
  }));
}

// A canvas, and a frame that marks the chosen row on it.
function heatMap(head) {
  const { queries, keys } = tokens();
  const side = Math.max(1, Math.min(15, Math.floor(900 / Math.max(queries.length, keys.length))));
  const hasLabels = side >= 10;
  const canvas = element("canvas", { role: "img", ariaLabel: `The weights of head ${head.head}` });
  const pen = canvas.getContext("2d");
  const font = `${side - 3}px system-ui, sans-serif`;
  pen.font = font;
  const room = (names) => (hasLabels ? 6 + Math.max(...names.map((each) => pen.measureText(each).width)) : 1);
  const [left, top] = [queries, keys].map((names) => Math.ceil(room(names)));
  const [width, height] = [left + side * keys.length + 1, top + side * queries.length + 1];
  Object.assign(canvas, { width: 2 * width, height: 2 * height, style: `display: block; width: ${width}px` });
  pen.setTransform(2, 0, 0, 2, 2 * left, 2 * top);
  Object.assign(pen, { font, textBaseline: "middle", textAlign: "right", strokeStyle: "#d9dee5" });

  head.weights.forEach((weights, query) => weights.forEach((weight, key) => {
    pen.fillStyle = `rgb(8 69 148 / ${weight})`;
    pen.fillRect(side * key, side * query, side, side);
  }));
  pen.strokeRect(0, 0, side * keys.length, side * queries.length);
  if (hasLabels) {
    pen.fillStyle = "#1c2430";
    queries.forEach((token, query) => pen.fillText(token, -4, side * (query + 0.5)));
    pen.rotate(-Math.PI / 2);
    pen.textAlign = "left";
    keys.forEach((token, key) => pen.fillText(token, 4, side * (key + 0.5)));
  }

  const queryAt = (event) => Math.min(Math.max(0, Math.floor((event.offsetY - top) / side)), queries.length - 1);
  canvas.onpointermove = (event) => point(queryAt(event));
  canvas.onclick = (event) => {
    pin(queryAt(event));
    byId("head").querySelector(`input[value="${head.head}"]`).checked = true;
    choose("head", head.head);
  };
  return [canvas, element("div", { className: "row-mark", style: `--side: ${side}px` })];
}

function showMaps() {
  const heads = headsOfLayer();
  byId("maps").style.setProperty("--rows-below", tokens().queries.length - 1 - chosen.query);
  [...byId("maps").children].forEach((figure, place) => {
    figure.classList.toggle("chosen", heads[place].head === chosen.head);
  });
}

offer("kind", Object.keys(data.tokens));
choose("kind", chosen.kind);
