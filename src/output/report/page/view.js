// What the reader has chosen to see. All of it is kept in the address, after the `#`:
//
//   group, topic            the one that the page is about; a group goes before a topic
//   owner, q                narrow the whole page
//   status, group_status    narrow each table
//   sort, group_sort        a column of each table, after a minus for the reverse order
//   open                    each topic whose row has been opened or closed
//   all                     each list that shows all its items
//   at                      the section to scroll to
/// <reference path="charts.js" />

/** How much shows before "Show all". The daemon cuts the lists of a large review at the same places. */
const FIRST_ROWS = 100;
const FIRST_ITEMS = 20;

/**
 * @param {string} selector
 * @param {ParentNode} [root]
 */
function all(selector, root = document) {
  return /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);
}

/**
 * @param {string} selector
 * @param {ParentNode} [root]
 */
function one(selector, root = document) {
  return /** @type {HTMLElement} */ (root.querySelector(selector));
}

/**
 * The name that an attribute holds, in the form that the address has.
 * @param {string} [key]
 */
function nameOf(key = "") {
  return decodeURIComponent(key.replaceAll("+", " "));
}

/** @param {string} hash */
function parseView(hash) {
  const text = hash.replace(/^#/, "");
  const view = new URLSearchParams(text && !text.includes("=") ? { at: text } : text);
  if (view.has("group")) view.delete("topic");
  return view;
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

const topicRows = () => all("#topic-table > tbody > [data-topic]");
const groupRows = () => all("#group-table > tbody > tr");

/**
 * Whether an item passes the view's owner, group, topic and search. Every item names its topics and any group.
 * @param {URLSearchParams} view
 * @returns {(item: HTMLElement) => boolean}
 */
function filterOf(view) {
  const [owner, group, text] = [view.get("owner"), view.get("group"), (view.get("q") ?? "").trim().toLowerCase()];
  const topicsOf = (/** @type {HTMLElement[]} */ rows) => new Set(rows.map((row) => row.dataset.topic));
  const matches = (/** @type {string | undefined} */ key) => nameOf(key).toLowerCase().includes(text);
  const owns = (/** @type {HTMLElement} */ row) => row.dataset.owners?.split(" ").some((key) => nameOf(key) === owner);
  const owned = owner ? topicsOf(topicRows().filter(owns)) : null;
  const read = group === null ? null : topicsOf(groupRows().filter((row) => nameOf(row.dataset.group) === group));
  const found = text ? topicsOf(groupRows().filter((row) => matches(row.dataset.group))) : null;
  const only = view.get("topic");
  return ({ dataset: item }) => {
    const isEveryones = item.group === undefined || item.shared !== undefined;
    return [item.topic, ...(item.also?.split(" ") ?? [])].some(
      (topic) =>
        (only === null || nameOf(topic) === only) &&
        (!owned || owned.has(topic)) &&
        (!read || (read.has(topic) && (isEveryones || nameOf(item.group) === group))) &&
        (!found || matches(topic) || matches(item.group) || (isEveryones && found.has(topic))),
    );
  };
}

/**
 * Hides the items that do not pass, and folds those after the first. Returns the ones that pass.
 * @param {HTMLElement} list
 * @param {(item: HTMLElement) => boolean} passes
 * @param {URLSearchParams} view
 */
function fold(list, passes, view) {
  const first = list.querySelector("[data-sorted-by]") ? FIRST_ROWS : FIRST_ITEMS;
  const most = view.getAll("all").includes(list.dataset.list ?? "") ? Infinity : first;
  const passing = [];
  for (const item of all("[data-topic]", list)) {
    item.hidden = !passes(item);
    if (!item.hidden) passing.push(item);
    item.classList.toggle("folded", passing.length > most && !item.querySelector("[aria-expanded=true]"));
  }
  const isCut = one("main").dataset.extent === "first";
  const count = isCut ? Number(list.dataset.total ?? passing.length) : passing.length;
  list.hidden = count === 0;
  for (const more of all(".more", list)) {
    more.hidden = count <= most;
    more.textContent = `Show all ${count.toLocaleString("en")}`;
  }
  for (const label of all(".count", list)) label.textContent = count.toLocaleString("en");
  for (const preview of all(".preview", list)) {
    const names = passing.slice(0, first).map((item) => nameOf(item.dataset.topic) || item.textContent);
    preview.textContent = [...new Set(names)].join(", ");
  }
  return passing;
}

/**
 * Puts a table's rows in the order that the view asks for, or else worst first.
 * @param {HTMLElement} table
 * @param {URLSearchParams} view
 */
function sort(table, view) {
  const asked = view.get(table.dataset.sortedBy ?? "") ?? "";
  if (asked === (table.dataset.sorted ?? "")) return;
  table.dataset.sorted = asked;
  const headings = all(":scope > thead th", table);
  const chosen = headings.findIndex((heading) => heading.dataset.key === asked.replace(/^-/, ""));
  const column = chosen < 0 ? 1 : chosen;
  const order = headings[column]?.dataset.order;
  const ascending = (order !== "highest") !== asked.startsWith("-");
  headings.forEach((heading) => heading.removeAttribute("aria-sort"));
  headings[chosen]?.setAttribute("aria-sort", ascending ? "ascending" : "descending");

  const keyed = all(":scope > tbody > [data-topic]", table).map((row) => {
    const cell = /** @type {HTMLElement} */ (row.children[column]);
    const next = row.nextElementSibling;
    return {
      rows: next?.matches(".details") ? [row, next] : [row],
      key: (order === "text" ? (cell.firstElementChild ?? cell).textContent : cell.dataset.sort) ?? "",
      rank: Number(row.children[1]?.getAttribute("data-sort")),
    };
  });
  const names = new Intl.Collator("en", { numeric: true });
  keyed.sort((a, b) => {
    // What is unknown goes last, either way.
    if (!a.key !== !b.key) return a.key ? -1 : 1;
    const difference = order === "text" ? names.compare(a.key, b.key) : Number(a.key) - Number(b.key);
    return (ascending ? difference : -difference) || a.rank - b.rank;
  });
  const body = one(":scope > tbody", table);
  for (const { rows } of keyed) body.append(...rows);
}

/**
 * Counts a table's rows on its filter buttons. Returns whether a row has one of the chosen statuses.
 * @param {HTMLElement} filters
 * @param {HTMLElement[]} rows Those that pass the rest of the view.
 * @param {URLSearchParams} view
 * @returns {(row: HTMLElement) => boolean}
 */
function showFilters(filters, rows, view) {
  const chosen = view.getAll(filters.dataset.parameter ?? "");
  const has = (/** @type {HTMLElement} */ row, /** @type {string} */ status) => row.dataset.status?.split(" ").includes(status);
  for (const chip of all("button", filters)) {
    const status = chip.getAttribute("value") ?? "";
    chip.setAttribute("aria-pressed", String(chosen.includes(status)));
    if (one("main").dataset.extent === "first") continue;
    const count = rows.filter((row) => has(row, status)).length;
    one(".count", chip).textContent = count.toLocaleString("en");
    chip.hidden = count === 0 && !chosen.includes(status);
  }
  filters.hidden = rows.length < 2 && chosen.length === 0;
  return (row) => chosen.length === 0 || chosen.some((status) => has(row, status));
}

/**
 * Makes the page's lists and counts those of the view.
 * @param {URLSearchParams} view
 */
function showLists(view) {
  for (const table of all("[data-sorted-by]")) sort(table, view);
  const passes = filterOf(view);
  const hasStatus = new Map([
    ["topics", showFilters(one("#topics .filters"), topicRows().filter(passes), view)],
    ["groups", showFilters(one("#groups .filters"), groupRows().filter(passes), view)],
  ]);
  for (const list of all("[data-list]")) {
    const isChosen = hasStatus.get(list.dataset.list ?? "") ?? (() => true);
    fold(list, (item) => passes(item) && isChosen(item), view);
  }
  for (const details of all("#topic-table .details")) details.hidden = Boolean(details.previousElementSibling?.hasAttribute("hidden"));
  for (const empty of all(".empty")) empty.hidden = Boolean(empty.parentElement?.querySelector("[data-list]:not([hidden])"));
}
