// Puts the page together, and opens what the address names.

import { subscribe } from "./api.js";
import { ChildPane } from "./child.js";
import { fill, h, icon } from "./dom.js";
import { Forest, isLive } from "./forest.js";
import { count, dotted } from "./format.js";
import { go, linkTo, route, settingsLink } from "./route.js";
import { settingsPage } from "./settings.js";
import { Timeline } from "./timeline.js";
import { Tree } from "./tree.js";

const forest = new Forest();
const timeline = new Timeline(forest);
const tree = new Tree(forest, (key) => timeline.show(key));

const [childrenTab, settingsTab] = [h("a", { href: linkTo("") }, "Children"), h("a", { href: settingsLink }, "Settings")];
const asking = h("a", { class: "pill tone-asking", hidden: true });
const totals = h("span", "totals muted");
const outage = h("div", { class: "problem", role: "alert" });
const overview = h("main", "overview", h("section", { class: "list", "aria-label": "Tree" }, tree.node, timeline.node));

/** @type {ChildPane | undefined} */
let pane;
/** @type {HTMLElement | undefined} */
let settings;

function navigate() {
  const place = route();
  if (pane?.id !== place.id) {
    pane?.close();
    // A transcript names other children, so it waits for its tree.
    pane = place.id && (forest.complete || forest.children.has(place.id)) ? new ChildPane(place.id, forest) : undefined;
    overview.append(...(pane ? [pane.node] : []));
  }
  pane?.show(place.tab);
  if (place.settings !== Boolean(settings)) {
    settings?.remove();
    settings = place.settings ? document.body.appendChild(settingsPage()) : undefined;
  }
  overview.hidden = place.settings;
  childrenTab.ariaCurrent = String(!place.settings);
  settingsTab.ariaCurrent = String(place.settings);
  tree.select(place.id);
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

/** @param {KeyboardEvent} event */
function shortcut(event) {
  if (event.target instanceof Element && event.target.closest("textarea, input:not([type=radio]), dialog")) {
    return;
  }
  if (event.key === "/") {
    event.preventDefault();
    tree.search.focus();
  } else if (event.key === "Escape") {
    go("");
    navigate();
    tree.focus();
  }
}

fill(document.body,
  h("header", "top",
    h("span", "brand", h("img", { src: "icon.svg", alt: "" }), h("span", {}, "dsh-gateway")),
    h("nav", { class: "tabs", "aria-label": "Pages" }, childrenTab, settingsTab), asking, totals),
  outage, overview);
forest.addEventListener("change", summarize);
addEventListener("hashchange", navigate);
addEventListener("keydown", shortcut);

subscribe(() => "tree", {
  update(update) {
    fill(outage);
    // After a lost connection, the list that it has is better than a preview.
    if (update.preview && forest.complete) {
      return;
    }
    const loading = !forest.complete;
    forest.apply(update);
    if (loading) {
      navigate();
    }
  },
  lost: (refusal) => fill(outage, refusal?.message ?? "The connection is lost; trying again. If dsh-gateway ui has ended, run it and open its new link. Children go on."),
});
