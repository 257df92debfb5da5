// Shows what agents write. The server reads the Markdown, and nodes are made here of its
// parts. HTML stays text, a link must be to the web or to mail, and an image is only a link.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { Problem } from "./problem.js";

/** @import { Part } from "./types.js" */

/** A longer text is shown as it is. */
const maxLength = 100_000;
const elements = /** @type {const} */ (["p", "h3", "h4", "blockquote", "pre", "hr", "ul", "ol", "li", "table", "tr", "th", "td", "code", "em", "strong", "s"]);

export class Markdown {
  /** @type {Map<string, Part[] | null>} */
  #documents = new Map();

  /** Gets ready to draw these texts, and forgets all others. Without the server they stay plain. @param {string[]} texts */
  async learn(texts) {
    const wanted = new Set(texts);
    const fresh = [...wanted].filter((text) => text.length <= maxLength && !this.knows(text));
    /** @type {(Part[] | null)[]} */
    const read = fresh.length ? await call("POST", "markdown", fresh).catch(() => []) : [];
    this.#documents = new Map([...this.#documents].filter(([text]) => wanted.has(text)));
    read.forEach((parts, i) => this.#documents.set(fresh[i], parts));
  }

  /** @param {string} text */
  knows(text) {
    return this.#documents.has(text);
  }

  /** Returns the text, with buttons that show and copy it as it was written. @param {string} text */
  draw(text, raw = false) {
    const parts = this.#documents.get(text);
    const body = h("div", "markdown");
    const show = (/** @type {boolean} */ asWritten) => {
      toggle.ariaPressed = String(asWritten);
      fill(body, asWritten ? h("pre", {}, text) : parts ? nodesOf(parts) : h("p", {}, text));
    };
    /** @type {HTMLButtonElement} */
    const toggle = h("button", { class: "quiet raw", title: "Show it as it was written", click: () => show(toggle.ariaPressed === "false") }, "Raw");
    const problem = new Problem();
    const copy = problem.button("Copy", async () => {
      await navigator.clipboard.writeText(text);
      fill(copy, "Copied");
    }, { class: "quiet", blur: () => fill(copy, "Copy") });
    show(raw);
    return h("div", "prose", body, h("div", "tools", toggle, copy), problem.node);
  }
}

/** A text can have more parts than a call can have arguments. @param {Part[]} parts */
function nodesOf(parts) {
  const fragment = new DocumentFragment();
  parts.forEach((part) => fragment.append(nodeOf(part)));
  return fragment;
}

/** @param {Part} part @returns {Node | string} */
function nodeOf({ kind, text = "", target = "", start, parts = [] }) {
  if (!kind) {
    return text;
  }
  const inside = text || nodesOf(parts);
  if (kind !== "link" && kind !== "image") {
    return h(elements.find((tag) => tag === kind) ?? "span", { start }, inside);
  }
  const label = [kind === "image" && "Image: ", text || parts.length ? inside : target];
  return /^(https?:\/\/|mailto:)/i.test(target)
    ? h("a", { href: target, title: target, target: "_blank", rel: "noopener noreferrer" }, ...label)
    : h("span", { class: "reference", title: target }, ...label);
}
