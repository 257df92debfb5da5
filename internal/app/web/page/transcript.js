// A child's transcript. It holds the end, follows it, and loads more as one scrolls up.

import { call } from "./api.js";
import { fill, h, isAtEnd, reconcile } from "./dom.js";
import { entriesOf, isPiece, kindOf } from "./entries.js";
import { drawEntry, proseOf } from "./entry.js";
import { clock, date } from "./format.js";
import { Markdown } from "./markdown.js";
import { paced } from "./pace.js";
import { Problem } from "./problem.js";

/** @import { Entry } from "./entries.js" */
/** @import { Forest } from "./forest.js" */
/** @import { ChildUpdate, Event, History } from "./types.js" */

/** While it follows the end, it lets go of what is further back than this. */
const maxEvents = 2000;

export class Transcript {
  /** The number of the last event that it has had. */
  last = 0;
  /** @type {Event[]} */
  #events = [];
  #hasEarlier = false;
  /** The number of the first event that is drawn. */
  #firstDrawn = 0;
  #following = true;
  #lastTop = 0;
  #context;
  #redraw = paced(() => this.#draw(), 0);

  #problem = new Problem();
  #earlier = this.#problem.button("Load earlier", () => this.#loadEarlier(), { class: "earlier", hidden: true });
  #list = h("div", { class: "entries", role: "log", "aria-live": "off" }, h("p", "muted", "Loading…"));
  #latest = h("button", { class: "latest", hidden: true, click: () => this.follow() }, "Jump to the end");
  node = h("div", { class: "scroller transcript", tabindex: 0, role: "region", "aria-label": "Transcript", scroll: () => this.#scrolled() },
    this.#problem.node, this.#earlier, this.#list, this.#latest);

  /** @param {string} id @param {Forest} forest */
  constructor(id, forest) {
    this.#context = { id, forest, markdown: new Markdown() };
    new ResizeObserver(() => this.#following && this.follow()).observe(this.node);
    // What the person unfolds must stay where it is.
    this.#list.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest("details:not([open]) > summary")) {
        requestAnimationFrame(() => this.#setFollowing(isAtEnd(this.node)));
      }
    });
  }

  /** @param {ChildUpdate} update */
  apply({ events, earlier, whole, mailbox }) {
    if (whole) {
      [this.#events, this.#hasEarlier] = [[], Boolean(earlier)];
      this.#setFollowing(true);
    }
    for (const event of events ?? []) {
      const previous = this.#events.at(-1);
      if (isPiece(event) && previous?.type === event.type && previous.id === event.id) {
        previous.text = (previous.text ?? "") + (event.text ?? "");
      } else {
        this.#events.push(event);
      }
      this.last = event.seq;
    }
    if (this.#following && this.#events.length > maxEvents) {
      [this.#events, this.#hasEarlier] = [this.#events.slice(-maxEvents / 2), true];
    }
    // The gateway takes back the event of a message that has returned to the mailbox.
    const waiting = new Set(mailbox?.map((message) => message.id));
    this.#events = this.#events.filter((event) => event.type !== "message" || !waiting.has(event.id ?? ""));
    this.#redraw();
  }

  follow() {
    this.#setFollowing(true);
    this.node.scrollTop = this.node.scrollHeight;
    this.#lastTop = this.node.scrollTop;
  }

  /** @param {boolean} following */
  #setFollowing(following) {
    this.#following = this.#latest.hidden = following;
  }

  /** Only a move up stops it following: the end also recedes when the transcript grows. */
  #scrolled() {
    this.#setFollowing(isAtEnd(this.node) || (this.#following && this.node.scrollTop >= this.#lastTop));
    this.#lastTop = this.node.scrollTop;
    this.#loadIfNearTop();
  }

  #loadIfNearTop() {
    if (this.#hasEarlier && !this.#earlier.hidden && this.node.scrollTop < this.node.clientHeight) {
      this.#earlier.click();
    }
  }

  async #loadEarlier() {
    const [first] = this.#events;
    /** @type {History} */
    const { events, earlier } = await call("GET", `children/${this.#context.id}/events?before=${first.seq}`);
    if (this.#events[0] === first) {
      [this.#events, this.#hasEarlier] = [[...(events ?? []), ...this.#events], Boolean(earlier)];
      await this.#redraw();
    }
  }

  async #draw() {
    const [entries, first, hasEarlier] = [entriesOf(this.#events), this.#events[0]?.seq, this.#hasEarlier];
    const { markdown } = this.#context;
    await markdown.learn(entries.map((entry) => proseOf(entry, this.#context)));
    const fromEnd = this.node.scrollHeight - this.node.scrollTop;
    this.#earlier.hidden = !hasEarlier;
    reconcile(this.#list, entries, {
      key: (entry) => entry.event.seq,
      version: (entry) => `${entry.text.length} ${entry.ending?.seq} ${entry.progress} ${markdown.knows(proseOf(entry, this.#context))}`,
      create: ({ event }) => h("article", `entry entry-${kindOf(event)}`),
      draw: (node, entry) => this.#drawEntry(node, entry),
    });
    if (this.#following) {
      this.follow();
    } else if (first < this.#firstDrawn) {
      this.node.scrollTop = this.node.scrollHeight - fromEnd;
    }
    this.#firstDrawn = first;
    setTimeout(() => this.#loadIfNearTop());
  }

  /** What the person has done to the entry stays. @param {HTMLElement} node @param {Entry} entry */
  #drawEntry(node, entry) {
    const { time } = entry.event;
    const controls = () => /** @type {HTMLElement[]} */ ([...node.querySelectorAll("summary, button")]);
    const focused = controls().findIndex((control) => control === document.activeElement);
    const [open, raw] = [node.querySelector("details")?.open || undefined, Boolean(node.querySelector(".raw[aria-pressed=true]"))];
    fill(node, h("time", { datetime: time, title: date(time) }, clock(time)), drawEntry(entry, { ...this.#context, open, raw }));
    controls()[focused]?.focus({ preventScroll: true });
  }
}
