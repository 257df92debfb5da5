// The pane for one child.

import { Changes } from "./changes.js";
import { Composer } from "./composer.js";
import { subscribe } from "./connection.js";
import { Controls } from "./controls.js";
import { emptyState, fill, h, icon, reconcile, redraw } from "./dom.js";
import { facts } from "./facts.js";
import { heading } from "./heading.js";
import { Pending } from "./pending.js";
import { Problem } from "./problem.js";
import { Findings } from "./reviews.js";
import { linkTo } from "./route.js";
import { Steps } from "./steps.js";
import { Transcript } from "./transcript.js";

/** @import { Forest } from "./forest.js" */
/** @import { ChildUpdate, Detail } from "./types.js" */

/** @typedef {{node: HTMLElement, apply: (update: {detail: Detail}) => unknown}} Sheet */

/** What each tab but the first shows. signal ends when it is left. @type {Record<string, (detail: Detail, forest: Forest, signal: AbortSignal) => Sheet>} */
const sheets = {
  changes: (...given) => new Changes(...given),
  findings: () => new Findings(),
  details: () => {
    const node = h("div");
    return { node, apply: ({ detail }) => redraw(node, [detail.usage, detail.conversation, detail.diagnostic], () => facts(detail)) };
  },
};

/** @param {Detail} detail @returns {[string, string][]} */
function tabsOf({ mode, request }) {
  if (mode === "workflow") {
    return [["", "Steps"], ["details", "Details"]];
  }
  return [["", "Transcript"], request.outputSchema?.properties?.findings ? ["findings", "Findings"] : ["changes", "Changes"], ["details", "Details"]];
}

export class ChildPane {
  #forest;
  #closing = new AbortController();
  #tab = "";
  /** @type {Detail | undefined} */
  #detail;
  /** The first tab, which is kept up while another is shown. @type {Transcript | Steps | undefined} */
  #first;
  /** @type {{tab: string, sheet: Sheet, leaving: AbortController} | undefined} */
  #other;
  #heading = h("div", "heading");
  #tabs = h("nav", { class: "tabs", "aria-label": "Views of the child" });
  #sheet = h("div", { class: "scroller", tabindex: 0 }, emptyState("Loading…"));

  /** @param {string} id @param {Forest} forest */
  constructor(id, forest) {
    this.id = id;
    this.#forest = forest;
    const { signal } = this.#closing;
    const [problem, outage] = [new Problem(), new Problem()];
    const controls = new Controls(id, forest, problem);
    const pending = new Pending(id, forest);
    const composer = new Composer(id, () => this.#first instanceof Transcript && this.#first.follow(), signal);
    const close = h("a", { class: "button quiet", href: linkTo(""), "aria-label": "Close", title: "Close (Esc)" }, icon("close"));
    this.node = h("section", { class: "child", "aria-label": "Child", tabindex: -1 },
      h("header", {}, this.#heading, close), h("div", "tabbar", this.#tabs, controls.node),
      problem.node, outage.node, this.#sheet, pending.node, composer.node);

    const update = (/** @type {ChildUpdate} */ news) => {
      const { detail } = news;
      if (detail.id !== id) {
        location.replace(linkTo(detail.id, this.#tab));
        return;
      }
      this.#detail = detail;
      if (!this.#first) {
        this.#first = detail.mode === "workflow" ? new Steps(id, forest, signal) : new Transcript(id, forest);
        this.#sheet.before(this.#first.node);
      }
      outage.show();
      pending.apply(news);
      composer.apply(detail);
      this.#first.apply(news);
      this.#drawTab();
    };
    let isFollowing = false;
    const drawFromForest = () => {
      const child = forest.children.get(id);
      reconcile(this.#heading, child ? [child] : [], { key: () => id, version: () => child, create: () => h("div"), draw: (node, now) => fill(node, ...heading(now, forest)) });
      controls.update();
      // A transcript names other children, so it waits for its tree.
      if (!isFollowing && (child || forest.complete)) {
        isFollowing = true;
        subscribe(() => `children/${id}?after=${this.#first?.last ?? 0}`, {
          signal, update,
          refused: (refusal) => (refusal.code === "GATEWAY_FAILED" ? outage.show(refusal) : this.#showGone(refusal.message)),
        });
      }
    };
    drawFromForest();
    forest.addEventListener("change", drawFromForest, { signal });
  }

  /** @param {string} tab */
  show(tab) {
    this.#tab = Object.hasOwn(sheets, tab) ? tab : "";
    this.#drawTab();
  }

  close() {
    this.#closing.abort();
    this.node.remove();
  }

  /** @param {string} cause */
  #showGone(cause) {
    this.#closing.abort();
    fill(this.node, emptyState("No such child", h("p", {}, cause), h("a", { href: linkTo("") }, "Back to the tree")));
  }

  #drawTab() {
    const [detail, tab] = [this.#detail, this.#tab];
    if (!detail || !this.#first) {
      return;
    }
    reconcile(this.#tabs, tabsOf(detail), {
      key: ([part]) => part,
      version: () => tab,
      create: ([part, name]) => h("a", { href: linkTo(this.id, part) }, name),
      draw: (node, [part]) => (node.ariaCurrent = String(part === tab)),
    });
    this.#first.node.hidden = tab !== "";
    this.#sheet.hidden = tab === "";
    if (this.#other?.tab !== tab) {
      this.#other?.leaving.abort();
      const leaving = new AbortController();
      this.#other = tab ? { tab, leaving, sheet: sheets[tab](detail, this.#forest, AbortSignal.any([leaving.signal, this.#closing.signal])) } : undefined;
      fill(this.#sheet, this.#other && h("div", "sheet", this.#other.sheet.node));
    }
    this.#other?.sheet.apply({ detail });
  }
}
