// Draws the charts as SVG, from the data attributes of their figures.
"use strict";

const DAY = 86400;
const HEIGHT = 170;
const MARGIN = { top: 14, right: 8, bottom: 22, left: 42 };
/** A limit further above the data than this would flatten it, and is only named. */
const FURTHEST_LIMIT = 4;
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const full = new Intl.NumberFormat("en", { maximumFractionDigits: 6 });

/**
 * @typedef {object} Plot
 * @property {SVGElement} svg
 * @property {string} kind
 * @property {(number | null)[]} values
 * @property {(index: number) => number} at A value's place on the horizontal axis.
 * @property {(place: number) => number} x
 * @property {(value: number) => number} y
 */

/**
 * @param {Element} parent
 * @param {string} name
 * @param {Record<string, string | number>} attributes
 * @param {string} [text]
 */
function shape(parent, name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  element.textContent = text;
  return parent.appendChild(element);
}

/**
 * The round step that cuts a span into at most so many parts.
 * @param {number} span
 * @param {number} parts
 */
function roundStep(span, parts) {
  const power = 10 ** Math.floor(Math.log10(span / parts));
  return power * ([1, 2, 5].find((factor) => factor * power * parts >= span) ?? 10);
}

/**
 * @param {number} seconds
 * @param {Intl.DateTimeFormatOptions} parts
 */
function date(seconds, parts) {
  return new Date(seconds * 1000).toLocaleString("en-GB", { timeZone: "UTC", ...parts });
}

/**
 * Places on the horizontal axis, with their labels.
 * @param {string} kind
 * @param {number} from
 * @param {number} to
 * @param {number} most
 * @returns {[number, string][]}
 */
function ticks(kind, from, to, most) {
  const steps = [10, 30, 60, 300, 900, 1800, 3600, 10800, 21600, 43200, DAY, 2 * DAY, 7 * DAY, 14 * DAY];
  const fitting = steps.find((step) => step * most >= to - from && (kind !== "days" || step >= DAY));
  const step = kind === "bars" ? Math.max(1, roundStep(to - from, 2 * most)) : (fitting ?? DAY);
  const places = [];
  for (let place = Math.ceil(from / step) * step; place <= to; place += step) places.push(place);
  if (kind === "bars") return places.map((place) => [place, String(Math.abs(place))]);
  if (!fitting) {
    const months = places.filter((place) => new Date(place * 1000).getUTCDate() === 1);
    const kept = months.filter((_, index) => index % Math.ceil(months.length / most) === 0);
    return kept.map((place) => [place, date(place, { month: "short", year: "numeric" })]);
  }
  return places.map((place) => [
    place,
    place % DAY === 0
      ? date(place, { day: "numeric", month: "short" })
      : date(place, { timeStyle: step < 60 ? "medium" : "short" }),
  ]);
}

/**
 * A line with the area under it, broken at each gap.
 * @param {Plot} plot
 */
function drawLine({ svg, values, at, x, y }) {
  let [line, area] = ["", ""];
  values.forEach((value, index) => {
    if (value === null) return;
    const [left, point] = [x(at(index)), `${x(at(index))},${y(value)}`];
    const opens = (values[index - 1] ?? null) === null;
    line += opens ? `M${point}h0` : `L${point}`;
    area += `${opens ? `M${left},${y(0)}` : ""}L${point}`;
    if ((values[index + 1] ?? null) === null) area += `V${y(0)}Z`;
  });
  shape(svg, "path", { class: "area", d: area });
  shape(svg, "path", { class: "series", d: line });
}

/**
 * Values that each hold until the next, with a mark at each deploy.
 * @param {Plot} plot
 * @param {number[]} deploys
 */
function drawSteps({ svg, values, at, x, y }, deploys) {
  for (const place of deploys.map(x)) {
    shape(svg, "path", { class: "deploy", d: `M${place},${y(0)}V${MARGIN.top - 4}l-4,-7h8l-4,7` });
  }
  const corners = values.map((value, index) => `H${x(at(index))}V${y(value ?? 0)}`).join("");
  shape(svg, "path", { class: "area", d: `M${x(at(0))},${y(0)}${corners}V${y(0)}Z` });
  shape(svg, "path", { class: "series", d: `M${x(at(0))},${y(values[0] ?? 0)}${corners}` });
  shape(svg, "circle", { class: "cursor", r: 3, cx: x(at(values.length - 1)), cy: y(values.at(-1) ?? 0) });
}

/**
 * @param {Plot} plot
 * @param {number} limit
 */
function drawBars({ svg, values, at, x, y }, limit) {
  const width = Math.min(48, 0.75 * (x(at(1)) - x(at(0))));
  values.forEach((value, index) => {
    if (value === null) return;
    const box = { x: x(at(index)) - width / 2, y: y(value), width, height: y(0) - y(value) };
    shape(svg, "rect", { class: value > limit ? "column over" : "column", ...box });
  });
}

/**
 * Names the value under the pointer, or the one that the arrow keys have reached.
 * @param {Plot} plot
 * @param {HTMLOutputElement} output
 * @param {string} unit
 */
function follow({ svg, kind, values, at, x, y }, output, unit) {
  const cursor = shape(svg, "circle", { class: "cursor", r: 0 });
  const resting = output.value;
  let current = values.length;
  const show = (/** @type {number} */ index) => {
    current = Math.max(0, Math.min(values.length - 1, index));
    const [value, place] = [values[current] ?? null, at(current)];
    const when = date(place, { dateStyle: "medium", timeStyle: kind === "days" ? undefined : "short" });
    const reading = value === null ? "no data" : `${full.format(value)} ${unit}`;
    output.value = `${kind === "bars" ? `partition ${place}` : when}: ${reading}`;
    const dot = { cx: x(place), cy: y(value ?? 0), r: value === null ? 0 : 3.5 };
    for (const [key, number] of Object.entries(dot)) cursor.setAttribute(key, String(number));
  };
  svg.onpointermove = (event) => {
    const offset = event.clientX - svg.getBoundingClientRect().left;
    const distances = values.map((_, index) => Math.abs(x(at(index)) - offset));
    show(distances.indexOf(Math.min(...distances)));
  };
  svg.onkeydown = ({ key }) => {
    if (key === "ArrowLeft" || key === "ArrowRight") show(current + (key === "ArrowLeft" ? -1 : 1));
  };
  svg.onpointerleave = svg.onblur = () => {
    output.value = resting;
    cursor.setAttribute("r", "0");
  };
}

/** @param {string} [list] Separated by commas. */
function numbers(list = "") {
  return list ? list.split(",").map(Number) : [];
}

/**
 * Draws a figure afresh.
 * @param {HTMLElement} figure
 * @param {number} [width]
 */
function drawChart(figure, width = figure.clientWidth) {
  const { kind = "", unit = "", limitName, ...data } = figure.dataset;
  const values = (data.values ?? "").split(",").map((text) => (text ? Number(text) : null));
  const [start, step, limit] = [Number(data.start), Number(data.step) || 1, Number(data.limit)];
  const [today, level = 0, meets = 0] = numbers(data.ahead);
  const [times, deploys] = [numbers(data.times), numbers(data.deploys)];
  const highest = Math.max(...values.map((value) => value ?? 0));
  const limitShows = limit <= highest * FURTHEST_LIMIT || today !== undefined;
  const most = Math.max(highest, limitShows ? limit : 0) || 1;
  const rise = roundStep(most, 4);
  const lines = Math.ceil(most / rise);

  const at = (/** @type {number} */ index) => times[index] ?? start + index * step;
  const edge = kind === "bars" || values.length === 1 ? step / 2 : 0;
  const [from, to] = [at(0) - edge, Math.max(at(values.length - 1) + edge, meets, at(0) + 1e-3)];
  const [right, bottom] = [width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const x = (/** @type {number} */ place) => MARGIN.left + ((place - from) / (to - from)) * (right - MARGIN.left);
  const y = (/** @type {number} */ value) => bottom - (value / (lines * rise)) * (bottom - MARGIN.top);

  figure.querySelectorAll("svg, output, .key, .marks").forEach((old) => old.remove());
  const name = `${figure.textContent}: at most ${full.format(highest)} ${unit}`;
  const svg = shape(figure, "svg", { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": name, tabindex: 0 });
  const across = (/** @type {number} */ value) => ({ x1: MARGIN.left, x2: right, y1: y(value), y2: y(value) });
  for (let line = 0; line <= lines; line++) {
    shape(svg, "line", { class: "grid", ...across(line * rise) });
    shape(svg, "text", { x: MARGIN.left - 6, y: y(line * rise) + 4, "text-anchor": "end" }, short.format(line * rise));
  }
  for (const [place, text] of ticks(kind, from, to, Math.max(2, Math.floor(width / 80)))) {
    const anchor = kind !== "bars" && x(place) > width - 28 ? "end" : "middle";
    shape(svg, "line", { class: "grid", x1: x(place), x2: x(place), y1: bottom, y2: bottom + 4 });
    shape(svg, "text", { x: x(place), y: HEIGHT - 5, "text-anchor": anchor }, text);
  }

  const plot = { svg, kind, values, at, x, y };
  if (kind === "bars") drawBars(plot, limit);
  else if (kind === "steps") drawSteps(plot, deploys);
  else drawLine(plot);
  if (limitShows) shape(svg, "line", { class: "limit", ...across(limit) });
  if (today !== undefined) {
    shape(svg, "path", { class: "ahead", d: `M${x(today)},${y(level)}L${x(meets)},${y(limit)}` });
    const day = date(meets, { day: "numeric", month: "short" });
    shape(svg, "text", { class: "limit", x: right, y: y(limit) - 4, "text-anchor": "end" }, `reached ${day}`);
  }

  const [key, marks, output] = [document.createElement("span"), document.createElement("span"), document.createElement("output")];
  [key.className, marks.className] = ["key", "marks"];
  if (deploys.length > 0) marks.textContent = "▼ deploy";
  if (limit > 0) key.textContent = `${limitShows ? "- - " : ""}${limitName} ${short.format(limit)}`;
  output.value = kind === "steps" ? `${full.format(values.at(-1) ?? 0)} ${unit} when last timed` : unit;
  figure.querySelector("figcaption")?.append(key, marks, output);
  follow(plot, output, unit);
}
