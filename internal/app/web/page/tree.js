// The list of children. Only the rows in sight are in the document.

import { call } from "./api.js";
import { emptyState, fill, h, icon, reconcile, segments, ticking } from "./dom.js";
import { views } from "./forest.js";
import { ago, cost, count, dotted, duration, providerOf, status, tokens } from "./format.js";
import { paced } from "./pace.js";
import { Problem } from "./problem.js";
import { go, linkTo } from "./route.js";

/** @import { Filter, Forest, Row } from "./forest.js" */

const rowHeight = 44;
const spareRows = 8;

export class Tree {
  /** @type {Filter} */
  #filter = { text: "", view: "All", ...JSON.parse(sessionStorage.getItem("filter") ?? "{}"), folded: new Set(), found: {} };
  /** The text that the filter's found belongs to. */
  #searched = "";
  #searchAgain = paced(() => this.#problem.attempt(() => this.#searchTranscripts()), 250);
  #problem = new Problem();
  /** How far down the list's window the pointer is. */
  #pointer = 0;
  /** @type {Row[]} */
  #rows = [];
  /** The key of the row that the keyboard is on. It keeps to the first match until the person moves it. */
  #cursor = "";
  #moved = false;
  #selected = "";
  #forest;
  #onCursor;

  /** @type {HTMLInputElement} */
  search = h("input", {
    type: "search", value: this.#filter.text, placeholder: "Filter and search (press /)", "aria-label": "Filter", "aria-keyshortcuts": "/",
    input: () => this.#refilter({ text: this.search.value }),
    keydown: (/** @type {KeyboardEvent} */ event) => ["ArrowDown", "Enter"].includes(event.key) && this.#rows.length > 0 && this.focus(),
  });
  #inSight = h("div", { role: "none" });
  #list = h("div", { role: "tree", "aria-label": "Children", tabindex: 0, keydown: (event) => this.#press(event) }, this.#inSight);
  #empty = h("div");
  /** @type {HTMLDivElement} */
  #scroller = h("div", {
    class: "scroller", scroll: () => this.#draw(),
    pointermove: (event) => (this.#pointer = event.clientY - this.#scroller.getBoundingClientRect().top),
    pointerleave: () => (this.#pointer = 0),
  }, this.#list, this.#empty);

  /** @param {Forest} forest @param {(key: string) => void} onCursor told which row the person is on */
  constructor(forest, onCursor) {
    this.#forest = forest;
    this.#onCursor = onCursor;
    this.node = h("div", { class: "tree", tabindex: -1 },
      h("div", "toolbar", this.search, segments("Show", Object.keys(views), this.#filter.view, (view) => this.#refilter({ view }))),
      this.#problem.node,
      h("div", { class: "columns", "aria-hidden": "true" }, ...["Child", "State", "Time", "Tokens"].map((name) => h("span", {}, name))),
      this.#scroller);
    this.#list.style.setProperty("--row", `${rowHeight}px`);
    forest.addEventListener("change", () => {
      this.#update();
      this.#searchAgain();
    });
    new ResizeObserver(() => this.#draw()).observe(this.#scroller);
  }

  focus() {
    (this.#rows.length ? this.#list : this.node).focus({ preventScroll: true });
  }

  /** Moves the keyboard's row. @param {number} rows */
  step(rows) {
    const at = this.#rows.findIndex((row) => row.key === this.#cursor);
    this.#moved = true;
    this.#moveTo(this.#rows[Math.max(0, Math.min(this.#rows.length - 1, at + rows))]?.key ?? "");
  }

  /** Returns the child after or before the open one, or at the list's end that one. @param {number} direction 1 or -1 */
  neighbour(direction) {
    const children = this.#rows.filter((row) => row.child);
    return children[children.findIndex((row) => row.key === this.#selected) + direction]?.key ?? this.#selected;
  }

  /** Marks the child that is open, if any. @param {string} id */
  select(id) {
    this.#selected = id;
    this.#moved ||= Boolean(id);
    this.#moveTo(id || this.#cursor);
  }

  /** @param {Partial<Filter>} change */
  #refilter(change) {
    const { text, view, folded } = Object.assign(this.#filter, change);
    sessionStorage.setItem("filter", JSON.stringify({ text, view }));
    folded.clear();
    if (text.trim() !== this.#searched) {
      [this.#filter.found, this.#searched] = [{}, ""];
    }
    this.#scroller.scrollTop = 0;
    this.#moved = false;
    this.#update();
    this.#searchAgain();
  }

  async #searchTranscripts() {
    const text = this.#filter.text.trim();
    const found = text && (await call("GET", `search?${new URLSearchParams({ text })}`));
    if (found && text === this.#filter.text.trim()) {
      [this.#filter.found, this.#searched] = [found, text];
      this.#update();
    }
  }

  #update() {
    const [earlier, { scrollTop }] = [this.#rows, this.#scroller];
    const rows = (this.#rows = this.#forest.rows(this.#filter));
    this.#list.style.height = `${rows.length * rowHeight}px`;
    this.#list.hidden = !rows.length;
    fill(this.#empty, this.#list.hidden && this.#nothing());
    const indexOf = (/** @type {string | undefined} */ key) => rows.findIndex((row) => row.key === key);
    // In a list that has been scrolled, the row under the pointer stays there.
    const was = Math.floor((scrollTop + this.#pointer) / rowHeight);
    const is = scrollTop ? indexOf(earlier[was]?.key) : -1;
    if (is >= 0 && is !== was) {
      this.#scroller.scrollTop = scrollTop + (is - was) * rowHeight;
    }
    const firstMatch = rows.find((row) => row.child && !row.context)?.key ?? "";
    if (!earlier.length && this.#moved && indexOf(this.#selected) >= 0) {
      this.#moveTo(this.#selected);
    } else if (!scrollTop && (!this.#moved || indexOf(this.#cursor) < 0)) {
      this.#moveTo(firstMatch || (rows[0]?.key ?? ""));
    }
    this.#draw();
  }

  #nothing() {
    if (!this.#forest.complete) {
      return emptyState("Loading…");
    }
    if (!this.#forest.children.size) {
      return emptyState("No children yet",
        h("p", {}, h("a", { href: linkTo("start") }, "Start one here"), ". Those of a shell, an MCP host or an editor appear too."),
        h("pre", {}, 'dsh-gateway start -p codex "Explain this repository"'));
    }
    if (this.#filter.text.trim() !== this.#searched) {
      return emptyState("Searching…");
    }
    if (this.#searched) {
      return emptyState("Nothing matches", h("p", {}, "It looks for the whole text in prompts and answers, and for each word in a child's label, id, provider, machine, mode, state, outcome, failure and workspace."));
    }
    const { view } = this.#filter;
    return view === "All"
      ? emptyState("Everything is archived", h("p", {}, "Choose Archived to see it."))
      : emptyState(`No ${view.toLowerCase()} children`, h("p", {}, "Choose All to see the others."));
  }

  #draw() {
    const { scrollTop, clientHeight } = this.#scroller;
    const from = Math.max(0, Math.floor(scrollTop / rowHeight) - spareRows);
    this.#inSight.style.translate = `0 ${from * rowHeight}px`;
    reconcile(this.#inSight, this.#rows.slice(from, from + Math.ceil(clientHeight / rowHeight) + 2 * spareRows), {
      key: (row) => row.key,
      version: (row) => JSON.stringify([row, this.#filter.folded.has(row.key), row.key === this.#cursor, row.key === this.#selected]),
      create: ({ key, child }) => h("div", {
        role: "treeitem", id: `row-${encodeURIComponent(key)}`,
        click: (event) => this.#activate(key, !child || Boolean(event.target.closest(".twisty"))),
      }),
      draw: (node, row) => this.#drawRow(node, row),
    });
  }

  /** @param {HTMLElement} node @param {Row} row */
  #drawRow(node, { key, level, size, child, context, match }) {
    node.className = `row ${child ? "" : "workspace"} ${context ? "context" : ""} ${key === this.#cursor ? "cursor" : ""}`;
    node.style.setProperty("--level", String(Math.max(0, level - 1)));
    node.ariaLevel = String(level + 1);
    node.ariaSelected = String(key === this.#selected);
    node.ariaExpanded = size ? String(!this.#filter.folded.has(key)) : null;
    node.title = child?.label ?? key;
    const twisty = h("span", "twisty", size > 0 && icon("chevron"));
    if (!child) {
      fill(node, twisty, icon("folder"), h("strong", {}, key.split("/").at(-1)), h("span", "path", key), h("span", "total", count(size, "tree")));
      return;
    }
    /** @type {(kind: string, first: Node | string, second: Node | string) => HTMLElement} */
    const cell = (kind, first, second) => h("span", `cell ${kind}`, h("span", {}, first), h("small", {}, second));
    const { icon: sign, text } = status(child);
    const provider = providerOf(child);
    const about = match && match !== child.label ? dotted(provider, `“${match}”`)
      : dotted(provider, child.mode, `depth ${child.depth}`, child.host && `from ${child.host}`, child.activity, child.diagnostic);
    fill(node,
      h("span", "name", twisty, icon(sign), cell("", child.label || child.id, about)),
      cell(`state tone-${sign}`, text, dotted(child.stopReason, child.failure)),
      cell("number", ticking(() => duration(this.#forest.elapsed(child))), ticking(() => ago(child.updated))),
      cell("number", tokens(child.usage) || "–", cost(child.usage)));
  }

  /** @param {string} key @param {boolean} fold */
  #activate(key, fold) {
    this.#moved = true;
    this.#moveTo(key);
    if (!fold) {
      go(key);
      return;
    }
    if (!this.#filter.folded.delete(key)) {
      this.#filter.folded.add(key);
    }
    this.#update();
  }

  /** @param {string} key */
  #moveTo(key) {
    const top = this.#rows.findIndex((row) => row.key === key) * rowHeight;
    if (top >= 0) {
      const { scrollTop, clientHeight } = this.#scroller;
      this.#scroller.scrollTop = Math.min(top, Math.max(scrollTop, top + rowHeight - (clientHeight || Infinity)));
    }
    this.#cursor = key;
    this.#list.setAttribute("aria-activedescendant", `row-${encodeURIComponent(key)}`);
    this.#onCursor(key);
    this.#draw();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const at = Math.max(0, this.#rows.findIndex((row) => row.key === this.#cursor));
    const { key, size, above, child } = this.#rows[at];
    const unfolded = size > 0 && !this.#filter.folded.has(key);
    const page = Math.floor(this.#scroller.clientHeight / rowHeight);
    const by = (/** @type {number} */ rows) => () => this.step(rows);
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowDown: by(1), ArrowUp: by(-1), PageDown: by(page), PageUp: by(-page), End: by(Infinity), Home: by(-Infinity),
      ArrowLeft: () => (unfolded ? this.#activate(key, true) : this.#moveTo(above || key)),
      ArrowRight: () => (size && !unfolded ? this.#activate(key, true) : by(Math.sign(size))()),
      Enter: () => this.#activate(key, !child),
    };
    if (actions[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      this.#moved = true;
      actions[event.key]();
    }
  }
}
