// Sorting, filtering and opening topics. Every figure on the page was computed before it was sent.
/// <reference path="charts.js" />

/** How much shows before "Show all", so that thousands of topics lay out at once. */
const FIRST_ROWS = 100;
const FIRST_ITEMS = 20;

/**
 * @param {string} selector
 * @param {ParentNode} [root]
 */
function all(selector, root = document) {
  return /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);
}

const body = /** @type {HTMLTableSectionElement} */ (document.querySelector("#topic-table > tbody"));
const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const owner = /** @type {HTMLSelectElement | null} */ (document.getElementById("owner"));
const topics = /** @type {HTMLElement} */ (document.getElementById("topics"));
const rows = [...body.rows];
/** @type {Map<HTMLElement, HTMLElement>} The details that are open, by their topic's row. */
const opened = new Map();
/** @type {Set<HTMLElement>} The lists that show all their items. */
const unfolded = new Set();

/** @param {HTMLElement} item */
function isOwned(item) {
  return !owner?.value || JSON.parse(item.dataset.owners ?? "[]").includes(owner.value);
}

/**
 * Shows the first of the items that pass, and offers the rest. Returns how many pass.
 * @param {HTMLElement} list
 * @param {HTMLElement[]} items
 * @param {(item: HTMLElement) => boolean} passes
 * @param {number} first
 */
function fold(list, items, passes, first) {
  const most = unfolded.has(list) ? Infinity : first;
  let count = 0;
  for (const item of items) item.hidden = !passes(item) || (++count > most && !opened.has(item));
  for (const more of all(":scope > .more", list)) {
    more.hidden = count <= most;
    more.textContent = `Show all ${count.toLocaleString("en")}`;
    more.onclick = () => {
      unfolded.add(list);
      refresh();
      // The button has gone, so the keyboard carries on from the first new item.
      all("a, button", items.filter(passes)[first])[0]?.focus();
    };
  }
  return count;
}

function refresh() {
  const statuses = all(".filters [aria-pressed=true]").map((chip) => chip.getAttribute("value"));
  const text = search.value.trim().toLowerCase();
  const passes = (/** @type {HTMLElement} */ row) =>
    isOwned(row) &&
    (statuses.length === 0 || statuses.includes(row.dataset.status ?? "")) &&
    (row.dataset.topic ?? "").toLowerCase().includes(text);
  const count = fold(topics, all(":scope > [data-topic]", body), passes, FIRST_ROWS);
  for (const [row, details] of opened) details.hidden = row.hidden;
  for (const note of all("#shown")) note.textContent = count < rows.length ? `${count} of ${rows.length} topics match.` : "";

  const owned = new Set(rows.filter(isOwned).map((row) => row.dataset.topic));
  for (const row of all("#outlook tr:has(td)")) row.hidden = !owned.has(row.firstElementChild?.textContent ?? "");
  for (const list of all("[data-list]")) {
    const count = fold(list, all("[data-owners]", list), isOwned, FIRST_ITEMS);
    list.hidden = count === 0;
    for (const label of all(".count", list)) label.textContent = String(count);
    for (const preview of all(".preview", list)) {
      const items = all("li:not([hidden])", list);
      preview.textContent = items.map((item) => (item.firstElementChild ?? item).textContent).join(", ");
    }
  }
  for (const empty of all(".empty")) {
    empty.hidden = Boolean(empty.parentElement?.querySelector("[data-list]:not([hidden])"));
  }
}

/** @type {WeakMap<Element, number>} */
const drawnAt = new WeakMap();
const figures = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.clientWidth === 0 || drawnAt.get(target) === target.clientWidth) continue;
    drawnAt.set(target, target.clientWidth);
    requestAnimationFrame(() => drawChart(/** @type {HTMLElement} */ (target)));
  }
});

/** @param {HTMLTableRowElement} row */
function toggle(row) {
  const wasOpen = opened.get(row);
  row.querySelector("button")?.setAttribute("aria-expanded", String(!wasOpen));
  if (wasOpen) {
    opened.delete(row);
    return wasOpen.remove();
  }
  const details = body.insertRow(row.sectionRowIndex + 1);
  details.className = "details";
  const content = details.insertCell().appendChild(document.createElement("div"));
  content.append(row.querySelector("template")?.content.cloneNode(true) ?? "");
  opened.set(row, details);
  spanColumns();
  for (const figure of all("figure", details)) {
    drawChart(figure);
    drawnAt.set(figure, figure.clientWidth);
    figures.observe(figure);
  }
}

/** A narrow screen hides columns, and a span over hidden ones would add empty ones. */
function spanColumns() {
  const columns = all("#topic-table > thead th").filter((heading) => heading.offsetWidth > 0).length;
  for (const details of opened.values()) details.firstElementChild?.setAttribute("colspan", String(columns));
}

/**
 * Sorts by a column: names from A, statuses and dates worst first, other figures highest first.
 * @param {HTMLElement} heading
 * @param {number} column
 */
function sort(heading, column) {
  const isText = column === 0 || column === 2;
  const was = heading.getAttribute("aria-sort");
  const ascending = was ? was === "descending" : column <= 2 || !heading.nextElementSibling;
  all("[aria-sort]").forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  const names = new Intl.Collator("en", { numeric: true });
  const keyed = rows.map((row) => {
    const cell = row.cells[column];
    return { row, key: (isText ? cell?.textContent : cell?.dataset.sort) ?? "" };
  });
  keyed.sort((a, b) => {
    // What is unknown goes last, either way.
    if (!a.key || !b.key) return Number(!a.key) - Number(!b.key);
    return (ascending ? 1 : -1) * (isText ? names.compare(a.key, b.key) : Number(a.key) - Number(b.key));
  });
  for (const { row } of keyed) body.append(row, opened.get(row) ?? document.createDocumentFragment());
  refresh();
}

/**
 * Opens the topic that a link such as `#topic=orders` names, whatever the filters were.
 * @param {string} hash
 */
function reveal(hash) {
  const name = new URLSearchParams(hash.slice(1)).get("topic");
  const row = rows.find((row) => row.dataset.topic === name);
  if (!row) return;
  if (row.hidden) {
    search.value = "";
    if (owner && !isOwned(row)) owner.value = "";
    all(".filters [aria-pressed]").forEach((chip) => chip.setAttribute("aria-pressed", "false"));
    row.hidden = false;
  }
  if (!opened.has(row)) toggle(row);
  refresh();
  row.scrollIntoView();
  row.querySelector("button")?.focus({ preventScroll: true });
}

/** @param {HTMLElement} button */
async function copy(button) {
  const code = /** @type {HTMLElement} */ (button.previousElementSibling);
  try {
    await navigator.clipboard.writeText(code.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    // Over plain HTTP a page has no clipboard, so the keyboard must do the rest.
    getSelection()?.selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function switchTheme() {
  const { style } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  const row = target.closest("tr[data-topic]");
  const chip = target.closest("[aria-pressed]");
  const heading = target.closest("#topic-table > thead th");
  if (row instanceof HTMLTableRowElement) toggle(row);
  else if (heading instanceof HTMLTableCellElement) sort(heading, heading.cellIndex);
  else if (target.matches(".copy")) copy(target);
  else if (target.id === "theme") switchTheme();
  else if (target instanceof HTMLAnchorElement && target.hash === location.hash) reveal(target.hash);
  else if (chip) {
    chip.setAttribute("aria-pressed", String(chip.getAttribute("aria-pressed") !== "true"));
    refresh();
  }
});
search.addEventListener("input", refresh);
owner?.addEventListener("change", refresh);
addEventListener("hashchange", () => reveal(location.hash));
addEventListener("resize", spanColumns);
addEventListener("beforeprint", () => all(".cautions").forEach((cautions) => cautions.setAttribute("open", "")));
refresh();
document.body.classList.add("ready");
reveal(location.hash);
