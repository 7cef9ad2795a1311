// The headline of a view, and what the page adds and leaves out when it is about one group or topic.
/// <reference path="view.js" />

/** The names that a search offers as links. */
const OFFERED_NAMES = 6;

/**
 * @param {string} text
 * @param {Record<string, string>} view
 */
function linkTo(text, view) {
  const link = document.createElement("a");
  link.href = `#${new URLSearchParams(view)}`;
  link.textContent = text;
  return link;
}

/**
 * Links to the groups and topics whose own names match the search, the shortest first.
 * @param {string} text
 * @param {HTMLElement[]} topics
 * @param {HTMLElement[]} groups
 */
function offersFor(text, topics, groups) {
  const named = (/** @type {HTMLElement[]} */ rows, /** @type {string} */ kind) =>
    [...new Set(rows.map((row) => nameOf(row.dataset[kind])))].map((name) => ({ kind, name }));
  return [...named(groups, "group"), ...named(topics, "topic")]
    .filter(({ name }) => name.toLowerCase().includes(text.toLowerCase()))
    .sort((a, b) => a.name.length - b.name.length)
    .slice(0, OFFERED_NAMES)
    .map(({ kind, name }) => linkTo(`Open ${kind} ${name.slice(0, 80)}`, { [kind]: name }));
}

/**
 * The headline of a view that has none from the daemon, and the links to go under it.
 * @param {URLSearchParams} view
 * @returns {[string, HTMLElement[]]}
 */
function headlineOf(view) {
  const passes = filterOf(view);
  const [topics, groups] = [topicRows().filter(passes), groupRows().filter(passes)];
  const anyOwner = new URLSearchParams([...view].filter(([key]) => key !== "owner"));
  const elsewhere = topicRows().filter(filterOf(anyOwner)).length - topics.length;
  const wider = elsewhere > 0 ? [linkTo(`Other owners have ${counted(elsewhere, "more topic")} for this`, Object.fromEntries(anyOwner))] : [];

  const [group, topic, text] = [view.get("group"), view.get("topic"), view.get("q")?.trim()];
  const where = elsewhere > 0 ? "for this owner" : "in this review";
  if (group !== null) return [groups.length > 0 ? `Group ${group}` : `There is no group ${group} ${where}`, wider];
  if (topic !== null) return [topics.length > 0 ? `Topic ${topic}` : `There is no topic ${topic} ${where}`, wider];
  if (!text) return [`Nothing here belongs to ${view.get("owner")}`, []];
  const names = new Set(groups.map((row) => row.dataset.group));
  const title = `${counted(topics.length, "topic")} and ${counted(names.size, "group")} for “${text}”`;
  return [title, [...offersFor(text, topics, groups), ...wider]];
}

/**
 * A card for each topic of the view's group. Its usual week is the same on all, and shows once.
 * @param {URLSearchParams} view
 */
function showGroupCards(view) {
  const rows = view.has("group") ? groupRows().filter(filterOf(view)) : [];
  const cards = rows.map((row) => {
    const [card, title] = [document.createElement("div"), document.createElement("h3")];
    card.className = "card padded";
    const parts = [...(row.children[1]?.childNodes ?? []), document.createTextNode(" on "), one("td a", row)];
    title.append(...parts.map((part) => part.cloneNode(true)));
    card.append(title, row.querySelector("template")?.content.cloneNode(true) ?? "");
    return card;
  });
  one("#group-cards > div").replaceChildren(...cards);
  all("#group-cards .week").slice(1).forEach((week) => week.remove());
  one("#group-cards").hidden = cards.length === 0;
}

/**
 * Shows the view's headline, and the sections that have something to say about it.
 * @param {URLSearchParams} view
 */
function showFocus(view) {
  // Until the cluster has answered, no name is known to be missing.
  const isKnown = "known" in one("main").dataset;
  const owner = isKnown ? (view.get("owner") ?? "") : "";
  const isOfOne = view.has("group") || view.has("topic");
  const isOwners = (/** @type {HTMLElement} */ part) => nameOf(part.dataset.owner) === owner;
  const isNarrow = isKnown && (isOfOne || Boolean(view.get("q")?.trim()) || !all(".overview").some(isOwners));
  for (const part of all("[data-owner]")) part.hidden = isNarrow || !isOwners(part);
  one("#owned").textContent = owner ? ` · only the topics of ${owner}` : "";
  one("#focus").hidden = !isNarrow;
  if (isNarrow) {
    const [title, links] = headlineOf(view);
    one("#focus h1").textContent = title.length > 300 ? `${title.slice(0, 300)}…` : title;
    one("#focus p").replaceChildren(...links, linkTo("Show the whole cluster", {}));
  }
  showGroupCards(view);

  for (const part of all(".of-all")) part.hidden = isNarrow;
  for (const section of all("#savings, #findings")) {
    section.hidden = isNarrow && !section.querySelector("[data-list]:not([hidden])");
  }
  for (const link of all("nav a")) {
    const section = one(link.getAttribute("href") ?? "");
    link.hidden = !isKnown || !section || section.hidden;
  }
}
