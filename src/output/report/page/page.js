// Follows the reader's clicks. Every figure on the page was computed before it was sent.
/// <reference path="show.js" />

/** The width of a chart on A4, in pixels. */
const PRINTED_CHART = 330;
const THEME_KEY = "partwise-theme";

/** Keeps the place on the page with the present entry of the browser's history, for Back and for a reload. */
function notePlace() {
  history.replaceState({ top: scrollY }, "");
}

/**
 * Changes the view, and the address with it.
 * @param {(view: URLSearchParams) => void} edit
 * @param {boolean} [isStep] Whether Back should undo it.
 */
function change(edit, isStep = true) {
  view.delete("at");
  edit(view);
  notePlace();
  history[isStep ? "pushState" : "replaceState"](history.state, "", `#${view}`);
  return show();
}

/**
 * Sets a parameter, or removes it if the value is empty.
 * @param {string} key
 * @param {string} value
 * @param {boolean} [isStep]
 */
function choose(key, value, isStep) {
  return change((view) => (value ? view.set(key, value) : view.delete(key)), isStep);
}

/**
 * Adds a value to a parameter's list, or takes it out.
 * @param {string} key
 * @param {string} value
 * @param {boolean} [isStep]
 */
function toggle(key, value, isStep) {
  return change((view) => (view.has(key, value) ? view.delete(key, value) : view.append(key, value)), isStep);
}

/** Takes the window and the keyboard to the view's section, or else to the top. */
function goToView() {
  const section = all("section").find((section) => section.id === view.get("at"));
  document.documentElement.style.scrollPaddingTop = `${one("header").offsetHeight + 12}px`;
  if (section) section.scrollIntoView();
  else scrollTo(0, 0);
  const heading = section ? one("h2", section) : all("h1").find((it) => it.checkVisibility());
  heading?.setAttribute("tabindex", "-1");
  heading?.focus({ preventScroll: true });
  notePlace();
}

/** Shows what the address says, at the place where the reader last was in it. */
async function followAddress() {
  const top = history.state?.top;
  view = parseView(location.hash);
  await show();
  document.body.classList.add("ready");
  drawCharts();
  if (top !== undefined) scrollTo(0, top);
  else if (location.hash) goToView();
}

/**
 * Follows a link within the page. One to a section that is on show keeps the view, and any other replaces it.
 * @param {string} hash
 */
async function followLink(hash) {
  const target = parseView(hash);
  const staysInView = all("section").some((section) => section.id === target.get("at") && !section.hidden);
  await change((view) => {
    if (!staysInView) [...view.keys()].forEach((key) => view.delete(key));
    target.forEach((value, key) => view.append(key, value));
  });
  goToView();
}

/** @param {HTMLElement} heading */
function sortBy(heading) {
  const [table, key] = [heading.closest("table")?.dataset.sortedBy ?? "", heading.dataset.key ?? ""];
  choose(table, view.get(table) === key ? `-${key}` : key);
}

/** @param {HTMLElement} button */
async function showAll(button) {
  const name = button.closest("[data-list]")?.getAttribute("data-list") ?? "";
  const items = () => all(`[data-list="${name}"] [data-topic]:not([hidden], .folded)`);
  const before = items().length;
  await toggle("all", name, false);
  one(`[data-list="${name}"]`).setAttribute("open", "");
  // The button has gone, so the keyboard carries on from the first new item.
  all("a, button", items()[before] ?? one("#trouble"))[0]?.focus();
}

function addFactor() {
  const last = /** @type {HTMLElement} */ (all(".factor").at(-1));
  const fresh = /** @type {HTMLElement} */ (last.cloneNode(true));
  fresh.querySelectorAll("input").forEach((input) => (input.value = ""));
  last.after(fresh);
  one("input", fresh).focus();
}

/** Paper has no "Show all". The browser does not wait for a promise here, so the request blocks. */
function loadAllAtOnce() {
  const request = new XMLHttpRequest();
  request.open("GET", partUrl({ lists: "all" }), false);
  try {
    request.send();
    adopt(request.responseText);
    draw();
  } catch (error) {
    complain(`partwise does not answer, so these are only the first of each list. ${error}`);
  }
}

function preparePrint() {
  if (one("main").dataset.extent === "first") loadAllAtOnce();
  const restore = noteState(one("main"));
  for (const details of all("details")) details.setAttribute("open", "");
  document.body.classList.add("printing");
  spanColumns();
  drawCharts(PRINTED_CHART);
  const backToScreen = () => {
    document.body.classList.remove("printing");
    restore(one("main"));
    spanColumns();
    drawCharts();
  };
  addEventListener("afterprint", backToScreen, { once: true });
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

/** The browser's store, unless it denies the page one. */
function store() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

function switchTheme() {
  const { style } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
  store()?.setItem(THEME_KEY, style.colorScheme);
}

/**
 * A browser sends no form that asks what the address already does.
 * @param {SubmitEvent} event
 */
async function askAgain(event) {
  const fields = [...new FormData(/** @type {HTMLFormElement} */ (event.target))];
  if (`?${new URLSearchParams(fields.map(([name, value]) => [name, String(value)]))}` !== location.search) return;
  event.preventDefault();
  await reload();
  if (event.target === one("#what-if")) followLink(`${new URLSearchParams([...view].filter(([key]) => key !== "at"))}`);
}

document.addEventListener("click", (event) => {
  const { target } = event;
  if (!(target instanceof HTMLElement)) return;
  const closest = (/** @type {string} */ selector) => /** @type {HTMLElement | null} */ (target.closest(selector));
  const [link, chip] = [closest("a[href^='#']"), closest(".filters button")];
  const [row, heading] = [closest("#topic-table > tbody > [data-topic]"), closest("th[data-key]")];
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    followLink(link.getAttribute("href")?.slice(1) ?? "");
  } else if (row) toggle("open", nameOf(row.dataset.topic), false);
  else if (heading) sortBy(heading);
  else if (chip) toggle(chip.parentElement?.dataset.parameter ?? "", chip.getAttribute("value") ?? "");
  else if (target.matches(".more")) showAll(target);
  else if (target.matches(".copy")) copy(target);
  else if (target.id === "add-factor") addFactor();
  else if (target.id === "theme") switchTheme();
});
search.addEventListener("input", () => {
  // A whole search is one step back, however many letters it takes.
  const isFirstLetter = !view.has("q");
  for (const key of ["group", "topic"]) view.delete(key);
  choose("q", search.value, isFirstLetter);
  scrollTo(0, 0);
});
owners.addEventListener("change", () => choose("owner", owners.value));
addEventListener("submit", askAgain);
addEventListener("popstate", followAddress);
addEventListener("scrollend", notePlace);
addEventListener("resize", spanColumns);
addEventListener("beforeprint", preparePrint);
history.scrollRestoration = "manual";
document.documentElement.style.colorScheme = store()?.getItem(THEME_KEY) ?? "";
followAddress();
if ("served" in one("main").dataset) {
  document.addEventListener("visibilitychange", refresh);
  refreshLater(0);
}
