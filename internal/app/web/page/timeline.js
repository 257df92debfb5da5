// Who ran when, in a tree and those around it.

import { call } from "./api.js";
import { now } from "./connection.js";
import { fill, h, reconcile } from "./dom.js";
import { isLive } from "./forest.js";
import { clock, count, date, dotted, duration, status } from "./format.js";
import { paced } from "./pace.js";
import { Problem } from "./problem.js";
import { linkTo } from "./route.js";

/** @import { Forest } from "./forest.js" */
/** @import { Child, Span } from "./types.js" */

const maxLanes = 200;

export class Timeline {
  #forest;
  #id = "";
  /** Changes whenever the spans may have. It is empty after a failure, so that they are asked for again. */
  #version = "";
  /** @type {Child[]} */
  #children = [];
  /** @type {Span[]} */
  #spans = [];
  #refresh = paced(() => this.#load(), 250);
  #problem = new Problem();
  #caption = h("span", "muted");
  #axis = h("div", "axis");
  #lanes = h("div", "lanes");
  node = h("details", { class: "timeline", open: true, hidden: true },
    h("summary", {}, h("strong", {}, "Timeline"), this.#caption), this.#problem.node, this.#axis, this.#lanes);

  /** @param {Forest} forest */
  constructor(forest) {
    this.#forest = forest;
    forest.addEventListener("change", this.#refresh);
    setInterval(() => this.#children.some(isLive) && this.#draw(), 1000);
  }

  /** Shows what ran around a child. @param {string} id */
  async show(id) {
    if (id !== this.#id) {
      this.#id = id;
      await this.#refresh();
      this.#lanes.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
    }
  }

  async #load() {
    const tops = this.#forest.contemporaries(this.#id);
    const children = tops.flatMap((top) => this.#forest.subtree(top.id));
    const version = children.map((child) => child.id + child.updated).join();
    if (version !== this.#version && tops.length) {
      this.#version = "";
      await this.#problem.attempt(async () => {
        this.#spans = (await call("GET", `spans?${new URLSearchParams(tops.map((top) => ["tree", top.id]))}`)) ?? [];
        this.#version = version;
      });
    } else if (!tops.length) {
      this.#problem.show();
    }
    this.#children = children;
    this.#draw();
  }

  #draw() {
    const children = this.#children;
    const ids = new Set(children.map((child) => child.id));
    const spans = this.#spans.filter((span) => ids.has(span.child))
      .map(({ child, start, end }) => ({ child, start: Date.parse(start), end: end ? Date.parse(end) : now() }));
    const spansOf = Map.groupBy(spans, (span) => span.child);
    const start = spans.reduce((least, span) => Math.min(least, span.start), Infinity);
    const length = spans.reduce((most, span) => Math.max(most, span.end - start), 1);
    this.node.hidden = !this.#forest.children.size;
    fill(this.#caption, spans.length
      ? dotted(count(children.length, "child", "children"), children.length > maxLanes && `the first ${maxLanes} are shown`, `from ${date(start)}`)
      : !children.length && "Choose a child to see who ran around it");
    fill(this.#axis, ...(spans.length ? [0, 0.25, 0.5, 0.75, 1] : []).map((part) => h("span", {}, part ? duration(part * length) : "0")));

    /** @type {(child: Child) => HTMLElement[]} */
    const bars = (child) => (spansOf.get(child.id) ?? []).map((span, i, all) => {
      const bar = h("i", {
        class: `tone-${i === all.length - 1 ? status(child).icon : "cut"}`,
        title: `${clock(span.start)} to ${clock(span.end)} (${duration(span.end - span.start)})`,
      });
      bar.style.left = `${(100 * (span.start - start)) / length}%`;
      bar.style.width = `${(100 * (span.end - span.start)) / length}%`;
      return bar;
    });
    reconcile(this.#lanes, children.slice(0, maxLanes), {
      key: (child) => child.id,
      version: () => Symbol(),
      // The tree leads to the same children, so Tab passes these by.
      create: (child) => h("a", { class: "lane", href: linkTo(child.id), tabindex: -1 }, h("span", "lane-name", child.label || child.id), h("span", "track")),
      draw: (node, child) => {
        node.ariaCurrent = String(child.id === this.#id);
        node.style.setProperty("--level", String(child.depth - children[0].depth));
        fill(node.children[1], ...bars(child));
      },
    });
  }
}
