// Puts the page together, and opens what the address names.

import { ChildPane } from "./child.js";
import { comparePage } from "./compare.js";
import { banner, watchTree } from "./connection.js";
import { fill, h, icon } from "./dom.js";
import { keepFocus } from "./focus.js";
import { Forest, isLive } from "./forest.js";
import { count, dotted } from "./format.js";
import { notifier } from "./notify.js";
import { go, linkTo, route } from "./route.js";
import { settingsPage } from "./settings.js";
import { startPage } from "./start.js";
import { Timeline } from "./timeline.js";
import { Tree } from "./tree.js";
import { usagePage } from "./usage.js";

const forest = new Forest();
const timeline = new Timeline(forest);
const tree = new Tree(forest, (key) => timeline.show(key));

/** The pages that take the tree's place. signal ends when one is left. @type {Record<string, (part: string, signal: AbortSignal) => HTMLElement>} */
const pages = {
  start: (kind, signal) => startPage({ isRun: kind === "workflow", forest, signal }),
  fork: (source, signal) => startPage({ source, forest, signal }),
  compare: (group, signal) => comparePage(group, forest, signal),
  usage: (_, signal) => usagePage(forest, signal),
  settings: settingsPage,
};
const tabs = Object.entries({ "": "Children", start: "Start", usage: "Usage", settings: "Settings" })
  .map(([page, name]) => ({ page, node: h("a", { href: linkTo(page) }, name) }));
const asking = h("a", { class: "pill tone-asking", hidden: true });
const totals = h("span", "totals muted");
const list = h("section", { class: "list", "aria-label": "Tree" }, tree.node, timeline.node);
const overview = h("main", "overview", list);

/** @type {ChildPane | undefined} */
let pane;
/** @type {{node: HTMLElement, leaving: AbortController} | undefined} */
let other;

function navigate() {
  const { id, page, part } = route();
  if (pane?.id !== id) {
    pane?.close();
    pane = id ? new ChildPane(id, forest) : undefined;
    overview.append(...(pane ? [pane.node] : []));
  }
  pane?.show(part);
  other?.leaving.abort();
  other?.node.remove();
  other = undefined;
  if (Object.hasOwn(pages, page)) {
    const leaving = new AbortController();
    other = { leaving, node: document.body.appendChild(pages[page](part, leaving.signal)) };
    other.node.tabIndex = -1;
    other.node.focus();
  }
  overview.hidden = Boolean(other);
  tabs.forEach((tab) => (tab.node.ariaCurrent = String(tab.page === page)));
  tree.select(id);
}

function summarize() {
  const children = [...forest.children.values()].filter((child) => !child.archived);
  const askers = children.filter((child) => child.questions);
  const live = children.filter(isLive).length;
  fill(totals, dotted(live > 0 && `${live} live`, forest.complete ? count(children.length, "child", "children") : "loading…"));
  fill(asking, icon("asking"), count(askers.length, "needs approval", "need approval"));
  asking.href = linkTo(askers[0]?.id ?? "");
  asking.hidden = !askers.length;
  document.title = askers.length ? `(${askers.length}) dsh-gateway` : "dsh-gateway";
}

/** Closes what is open. The change of address would come too late for a key that follows at once. */
function leave() {
  go("");
  navigate();
}

/** In a narrow window a child hides the tree, so the next one takes its place. @param {number} rows */
function step(rows) {
  if (list.checkVisibility()) {
    tree.focus();
    tree.step(rows);
  } else if (pane) {
    go(tree.neighbour(rows));
    navigate();
  }
}

/** @type {Record<string, () => void>} */
const shortcuts = {
  "/": () => {
    if (!list.checkVisibility()) {
      leave();
    }
    tree.search.select();
    tree.search.focus();
  },
  Escape: () => {
    leave();
    tree.focus();
  },
  j: () => step(1),
  k: () => step(-1),
  n: () => go("start"),
};

/** @param {KeyboardEvent} event */
function press(event) {
  const { key, target } = event;
  if (event.defaultPrevented || event.isComposing || event.ctrlKey || event.metaKey || event.altKey || !(target instanceof Element) || target.closest("dialog")) {
    return;
  }
  if (!target.matches("textarea, select, input:not([type=radio], [type=checkbox])")) {
    if (Object.hasOwn(shortcuts, key)) {
      event.preventDefault();
      shortcuts[key]();
    }
  } else if (key === "Escape") {
    // The first only leaves the field, where it may have been meant for something else.
    /** @type {HTMLElement | null} */ (target.closest("[tabindex]"))?.focus({ preventScroll: true });
  }
}

fill(document.body,
  h("header", "top",
    h("span", "brand", h("img", { src: "icon.svg", alt: "" }), h("span", {}, "dsh-gateway")),
    h("nav", { class: "tabs", "aria-label": "Pages" }, ...tabs.map((tab) => tab.node)), asking, totals, notifier(forest)),
  banner, overview);
localStorage.setItem("page", location.pathname);
forest.addEventListener("change", summarize);
addEventListener("hashchange", navigate);
addEventListener("keydown", press);
keepFocus(() => (other ?? pane ? (other ?? pane)?.node.focus() : tree.focus()));
navigate();
// After a lost connection, the list that it has is better than a preview.
watchTree((update) => (update.preview && forest.complete) || forest.apply(update));
