// Asks the daemon for a later review, and for what a large review's page does not hold.
/// <reference path="view.js" />

/** A daemon that takes longer than this, in milliseconds, counts as gone. */
const PATIENCE = 60_000;

/**
 * The page's own address with more parameters, so that a part answers the same what-if.
 * @param {Record<string, string>} parameters
 */
function partUrl(parameters) {
  const url = new URL(location.href);
  url.username = url.password = url.hash = "";
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  return url;
}

/** @param {Record<string, string>} parameters */
async function load(parameters) {
  const answer = await fetch(partUrl(parameters), { signal: AbortSignal.timeout(PATIENCE) });
  const text = await answer.text();
  // A page that refuses its what-if still holds the real review. A proxy's page of errors does not.
  const isOurs = [200, 400].includes(answer.status) && answer.headers.get("content-type")?.startsWith("text/html");
  if (!isOurs) throw new Error(`${answer.status} ${text.slice(0, 200)}`);
  return text;
}

/**
 * The lists that a view needs: their extent, and the parameters that ask for them.
 * @param {URLSearchParams} view
 * @returns {{ extent: string, parameters: Record<string, string> }}
 */
function listsFor(view) {
  const [group, topic] = [view.get("group"), view.get("topic")];
  if (group !== null) return { extent: `group=${group}`, parameters: { lists_of: group } };
  if (topic !== null) return { extent: `topic=${topic}`, parameters: { lists_of_topic: topic } };
  const held = new Set(topicRows().map((row) => nameOf(row.dataset.topic)));
  const narrows = ["owner", "q", "status", "group_status", "sort", "group_sort", "all"].some((key) => view.has(key));
  const fitsFirst = !narrows && one("main").dataset.extent !== "whole" && view.getAll("open").every((name) => held.has(name));
  return fitsFirst ? { extent: "first", parameters: {} } : { extent: "whole", parameters: { lists: "all" } };
}

/** @param {URLSearchParams} view */
function lacksListsFor(view) {
  const { partial, extent } = one("main").dataset;
  return partial !== undefined && nameOf(extent) !== listsFor(view).extent;
}

/**
 * What finds an element again in a later review's page.
 * @param {Element} element
 */
function placeOf(element) {
  const holder = /** @type {HTMLElement} */ (element.closest("[data-place], [data-topic], section, main") ?? document.body);
  const { place, topic, group } = holder.dataset;
  return [holder.closest("section")?.id, place, topic, group, element.tagName, all(element.tagName, holder).indexOf(/** @type {HTMLElement} */ (element))].join(" ");
}

/**
 * Notes what the reader has unfolded, and where the keyboard is. Returns the function that restores it.
 * @param {HTMLElement} root
 * @returns {(root: HTMLElement) => void}
 */
function noteState(root) {
  const folds = new Map(all("details", root).map((it) => [placeOf(it), it.hasAttribute("open")]));
  const active = document.activeElement;
  const focus = active && root.contains(active) ? { tag: active.tagName, place: placeOf(active) } : null;
  return (root) => {
    for (const it of all("details", root)) it.toggleAttribute("open", folds.get(placeOf(it)) ?? it.hasAttribute("open"));
    if (focus) all(focus.tag, root).find((it) => placeOf(it) === focus.place)?.focus({ preventScroll: true });
  };
}

/**
 * Takes all the lists from another page, with its headline and time, so that they are of one review.
 * What has been typed stays, and so do open topics, until they are filled again.
 * @param {string} html
 */
function adopt(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  if (!one("main[data-extent]", page)) throw new Error("the answer is not a review");
  const forms = all("form");
  const open = new Map(all("#topic-table .details").map((it) => [it.dataset.place, it]));
  for (const part of ["main", "#notes"]) one(part).replaceWith(one(part, page));
  one("#owner").replaceChildren(...one("#owner", page).children);
  one("#owner").hidden = one("#owner", page).hidden;
  document.title = page.title;
  for (const form of all("form")) form.replaceWith(forms.find((old) => old.ariaLabel === form.ariaLabel) ?? form);
  for (const row of topicRows()) {
    const details = open.get(row.dataset.topic);
    if (details) row.after(details);
    details?.classList.add("outdated");
  }
}

/** @param {string} text */
function complain(text) {
  one("#trouble").textContent = text;
  one("#trouble").hidden = false;
}
