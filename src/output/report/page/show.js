// Makes the page show the view, and keeps it up to date.
/// <reference path="focus.js" />
/// <reference path="daemon.js" />

/** Milliseconds between two looks at the daemon: as a rule, and until the cluster has answered. */
const REFRESH = 15_000;
const FIRST_REFRESH = 2_000;
/** A page that is slow to make waits at least so many times as long as the last took. */
const REFRESH_PER_LOAD = 20;

const search = /** @type {HTMLInputElement} */ (one("#search"));
const owners = /** @type {HTMLSelectElement} */ (one("#owner"));
let view = parseView(location.hash);
/**
 * The request for lists that is under way, if any is.
 * @type {Promise<boolean> | null}
 */
let loading = null;
let nextRefresh = 0;

const isPrinting = () => document.body.matches(".printing");

/** @type {WeakMap<Element, number>} */
const drawnAt = new WeakMap();
const figures = new ResizeObserver(() => requestAnimationFrame(() => isPrinting() || drawCharts()));

/**
 * Draws the charts that have yet to be drawn at their width.
 * @param {number} [forcedWidth]
 */
function drawCharts(forcedWidth) {
  for (const figure of all("figure")) {
    const width = forcedWidth ?? figure.clientWidth;
    if (width === 0 || drawnAt.get(figure) === width) continue;
    drawnAt.set(figure, width);
    drawChart(figure, width);
  }
}

/**
 * Opens or closes the details under a topic's row.
 * @param {HTMLElement} row
 * @param {boolean} open
 */
async function setOpen(row, open) {
  let details = /** @type {HTMLElement | null} */ (row.nextElementSibling?.closest(".details") ?? null);
  if (!open && !details) return;
  one("button", row).setAttribute("aria-expanded", String(open));
  if (!open) return details?.remove();
  if (!details) {
    details = Object.assign(document.createElement("tr"), { className: "details outdated", innerHTML: "<td><div>Loading…</div></td>" });
    details.dataset.place = row.dataset.topic;
    row.after(details);
  }
  if (!details.matches(".outdated")) return;
  details.classList.remove("outdated");
  const content = one("div", details);
  try {
    const html = row.querySelector("template")?.innerHTML ?? (await load({ details_of: nameOf(row.dataset.topic) }));
    const restore = noteState(content);
    content.innerHTML = html;
    restore(content);
  } catch (error) {
    content.textContent = `The details could not be loaded. ${error}`;
  }
  if (!row.querySelector("template")) drawCharts();
}

/** A narrow screen hides columns, and a span over hidden ones would add empty ones. Paper has them all. */
function spanColumns() {
  const cells = all("#topic-table .details > td");
  if (cells.length === 0) return;
  const shows = (/** @type {HTMLElement} */ heading) => isPrinting() || getComputedStyle(heading).display !== "none";
  const columns = all("#topic-table > thead th").filter(shows);
  for (const cell of cells) cell.setAttribute("colspan", String(columns.length));
}

/** Shows the view with the lists that the page has. */
function draw() {
  if (search.value !== (view.get("q") ?? "")) search.value = view.get("q") ?? "";
  owners.value = view.get("owner") ?? "";
  const toggled = new Set(view.getAll("open"));
  for (const row of topicRows()) {
    const name = nameOf(row.dataset.topic);
    setOpen(row, toggled.has(name) !== (name === view.get("topic")));
  }
  showLists(view);
  showFocus(view);
  spanColumns();
  drawCharts();
  figures.disconnect();
  figures.observe(one("main"));
  for (const element of all("[data-keeps-view]")) {
    const kept = new URLSearchParams([...view].filter(([key]) => key !== "at"));
    if (element.dataset.keepsView) kept.set("at", element.dataset.keepsView);
    if (element instanceof HTMLAnchorElement) element.hash = kept.toString();
    else element.setAttribute("action", `#${kept}`);
  }
  one("#save a")?.setAttribute("href", partUrl({ saved: "" }).search);
}

/**
 * Shows the view of the daemon's latest review. Resolves to whether the daemon answered.
 * @returns {Promise<boolean>}
 */
function reload() {
  const fetchAndDraw = async () => {
    try {
      const html = await load("partial" in one("main").dataset ? listsFor(view).parameters : {});
      const [restore, top] = [noteState(one("main")), scrollY];
      adopt(html);
      // The view may have changed meanwhile, and then needs other lists.
      if (!lacksListsFor(view)) draw();
      restore(one("main"));
      scrollTo(scrollX, top);
      return true;
    } catch (error) {
      const lack = lacksListsFor(view) ? ", and not what you asked for" : "";
      complain(`partwise does not answer, so this is its review of ${one("time").textContent}${lack}. The page keeps trying. ${error}`);
      return false;
    } finally {
      loading = null;
    }
  };
  return (loading ??= fetchAndDraw());
}

/** Shows the view, and first gets the lists that it needs. */
async function show() {
  if (!lacksListsFor(view)) return draw();
  document.body.classList.add("busy");
  while (lacksListsFor(view) && (await reload()));
  document.body.classList.remove("busy");
}

/** Whether a fresh page would take something from under the reader's hands. */
function isInUse() {
  const isTyping = document.activeElement?.matches("main input");
  return isTyping || getSelection()?.isCollapsed === false || isPrinting();
}

/** Gets the latest review now, if anyone is looking, and again in a while. */
async function refresh() {
  clearTimeout(nextRefresh);
  const began = performance.now();
  if (!document.hidden && !isInUse() && (await reload()) && lacksListsFor(view)) await show();
  refreshLater(performance.now() - began);
}

/** @param {number} took The milliseconds that the last refresh took. */
function refreshLater(took) {
  clearTimeout(nextRefresh);
  const usual = "known" in one("main").dataset ? REFRESH : FIRST_REFRESH;
  nextRefresh = setTimeout(refresh, one("#trouble").hidden ? Math.max(usual, took * REFRESH_PER_LOAD) : usual);
}
