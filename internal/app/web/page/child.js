// The pane for one child.

import { subscribe } from "./api.js";
import { changes } from "./changes.js";
import { Composer } from "./composer.js";
import { Controls } from "./controls.js";
import { emptyState, fill, h, icon, reconcile, ticking } from "./dom.js";
import { facts } from "./facts.js";
import { dotted, duration, spending, status } from "./format.js";
import { Pending } from "./pending.js";
import { Problem } from "./problem.js";
import { linkTo } from "./route.js";
import { Transcript } from "./transcript.js";

/** @import { Forest } from "./forest.js" */
/** @import { ChildUpdate, Detail } from "./types.js" */

const tabs = { "": "Transcript", changes: "Changes", details: "Details" };

export class ChildPane {
  #forest;
  #closing = new AbortController();
  #tab = "";
  /** @type {Detail | undefined} */
  #detail;
  #heading = h("div", "heading");
  #tabs;
  #transcript;
  #sheet = h("div", { class: "scroller", tabindex: 0 });

  /** @param {string} id @param {Forest} forest */
  constructor(id, forest) {
    this.id = id;
    this.#forest = forest;
    const { signal } = this.#closing;
    const [problem, outage] = [new Problem(), new Problem()];
    const controls = new Controls(id, forest, problem);
    const transcript = (this.#transcript = new Transcript(id, forest));
    const pending = new Pending(id, forest);
    const composer = new Composer(id, () => transcript.follow());
    const close = h("a", { class: "button quiet", href: linkTo(""), "aria-label": "Close", title: "Close (Esc)" }, icon("close"));
    this.#tabs = Object.entries(tabs).map(([tab, name]) => h("a", { href: linkTo(id, tab) }, name));
    this.node = h("section", { class: "child", "aria-label": "Child" },
      h("header", {}, this.#heading, close),
      h("div", "tabbar", h("nav", { class: "tabs", "aria-label": "Views of the child" }, ...this.#tabs), controls.node),
      problem.node, outage.node, transcript.node, this.#sheet, pending.node, composer.node);

    const update = () => {
      this.#drawHeading();
      controls.update();
    };
    update();
    forest.addEventListener("change", update, { signal });
    subscribe(() => `children/${id}?after=${transcript.last}`, {
      signal,
      update: (/** @type {ChildUpdate} */ news) => {
        this.#detail = news.detail;
        outage.show();
        pending.apply(news);
        composer.apply(news.detail);
        transcript.apply(news);
        this.#drawSheet();
      },
      lost: (refusal) => {
        outage.show(refusal);
        if (refusal?.code === "NOT_FOUND") {
          fill(this.node, emptyState("No such child", h("p", {}, `${id} may have been pruned. `, h("a", { href: linkTo("") }, "Back to the tree"))));
        }
      },
    });
  }

  /** @param {string} tab */
  show(tab) {
    this.#tab = Object.hasOwn(tabs, tab) ? tab : "";
    Object.keys(tabs).forEach((each, i) => (this.#tabs[i].ariaCurrent = String(each === this.#tab)));
    this.#transcript.node.hidden = this.#tab !== "";
    this.#sheet.hidden = this.#tab === "";
    this.#drawSheet();
  }

  close() {
    this.#closing.abort();
    this.node.remove();
  }

  #drawHeading() {
    const lineage = this.#forest.lineage(this.id);
    reconcile(this.#heading, lineage.slice(-1), {
      key: (child) => child.id,
      version: (child) => child,
      create: () => h("div"),
      draw: (node, child) => {
        const { icon: sign, text } = status(child);
        fill(node,
          child.parent && h("nav", { class: "lineage", "aria-label": "Ancestors" }, ...lineage.slice(0, -1).map(({ id, label }) => h("a", { href: linkTo(id) }, label || id))),
          h("h1", { title: child.label }, child.label || child.id),
          h("p", {},
            h("span", `pill tone-${sign}`, icon(sign), dotted(text, text === "settled" && child.stopReason, child.archived && "archived")),
            h("code", {}, child.id),
            h("span", {}, `${dotted(child.provider, child.mode, `depth ${child.depth}`, spending(child.usage))} · `, ticking(() => duration(this.#forest.elapsed(child))))));
      },
    });
  }

  #drawSheet() {
    const details = this.#tab === "details";
    reconcile(this.#sheet, this.#tab && this.#detail ? [this.#detail] : [], {
      key: () => this.#tab,
      // Reading a worktree runs git, so that is done only as the state changes.
      version: (detail) => JSON.stringify([detail.state, detail.unreachable, detail.updated, details && [detail.usage, detail.conversation]]),
      create: () => h("div", "sheet"),
      draw: (node, detail) => fill(node, ...(details ? facts(detail) : changes(detail))),
    });
  }
}
