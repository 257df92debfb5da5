// Who ran when, in one tree.

import { call } from "./api.js";
import { fill, h, reconcile } from "./dom.js";
import { isLive } from "./forest.js";
import { clock, count, date, dotted, duration, status } from "./format.js";
import { Problem } from "./problem.js";
import { linkTo } from "./route.js";

/** @import { Forest } from "./forest.js" */
/** @import { Child, Span } from "./types.js" */

const maxLanes = 200;

export class Timeline {
  #forest;
  #id = "";
  /** Changes whenever the tree's spans may have. */
  #version = "";
  /** @type {Span[]} */
  #spans = [];
  #problem = new Problem();
  #caption = h("span", "muted");
  #axis = h("div", "axis");
  #lanes = h("div", "lanes");
  node = h("details", { class: "timeline", open: true, hidden: true },
    h("summary", {}, h("strong", {}, "Timeline"), this.#caption), this.#problem.node, this.#axis, this.#lanes);

  /** @param {Forest} forest */
  constructor(forest) {
    this.#forest = forest;
    forest.addEventListener("change", () => this.show(this.#id));
    setInterval(() => this.#tree().some(isLive) && this.#draw(), 1000);
  }

  /** Shows the tree that a child is in. @param {string} id */
  show(id) {
    this.#id = id;
    const tree = this.#tree();
    const version = tree.map((child) => child.id + child.updated).join();
    if (version !== this.#version && tree.length) {
      this.#problem.attempt(async () => {
        const spans = await call("GET", `children/${tree[0].id}/spans`);
        if (version === this.#version) {
          this.#spans = spans ?? [];
          this.#draw();
        }
      });
    }
    this.#version = version;
    this.#draw();
  }

  #tree() {
    return this.#forest.subtree(this.#forest.lineage(this.#id)[0]?.id ?? "");
  }

  #draw() {
    const tree = this.#tree();
    const ids = new Set(tree.map((child) => child.id));
    const spans = this.#spans.filter((span) => ids.has(span.child))
      .map(({ child, start, end }) => ({ child, start: Date.parse(start), end: end ? Date.parse(end) : Date.now() }));
    const start = spans.reduce((least, span) => Math.min(least, span.start), Infinity);
    const length = spans.reduce((most, span) => Math.max(most, span.end - start), 1);
    this.node.hidden = !this.#forest.children.size;
    fill(this.#caption, spans.length
      ? dotted(count(tree.length, "child", "children"), tree.length > maxLanes && `the first ${maxLanes} are shown`, `from ${date(start)}`)
      : !tree.length && "Choose a child to see who ran when in its tree");
    fill(this.#axis, ...(spans.length ? [0, 0.25, 0.5, 0.75, 1] : []).map((part) => h("span", {}, part ? duration(part * length) : "0")));

    /** @type {(child: Child) => HTMLElement[]} */
    const bars = (child) => spans.filter((span) => span.child === child.id).map((span, i, all) => {
      const bar = h("i", {
        class: `tone-${i === all.length - 1 ? status(child).icon : "cut"}`,
        title: `${clock(span.start)} to ${clock(span.end)} (${duration(span.end - span.start)})`,
      });
      bar.style.left = `${(100 * (span.start - start)) / length}%`;
      bar.style.width = `${(100 * (span.end - span.start)) / length}%`;
      return bar;
    });
    reconcile(this.#lanes, tree.slice(0, maxLanes), {
      key: (child) => child.id,
      version: () => Symbol(),
      create: (child) => h("a", { class: "lane", href: linkTo(child.id) }, h("span", "lane-name", child.label || child.id), h("span", "track")),
      draw: (node, child) => {
        node.ariaCurrent = String(child.id === this.#id);
        node.style.setProperty("--level", String(child.depth - tree[0].depth));
        fill(node.children[1], ...bars(child));
      },
    });
  }
}
