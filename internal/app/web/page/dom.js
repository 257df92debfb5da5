// Builds nodes. A string only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | false | null | undefined} Content */

/**
 * Makes an element. A function among the attributes listens for the event of its name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} [attributes] or just the class
 * @param {...Content} content
 */
export function h(tag, attributes = {}, ...content) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") {
      node.addEventListener(name, value);
    } else if (value !== undefined && value !== false) {
      node.setAttribute(name, value === true ? "" : String(value));
    }
  }
  return fill(node, ...content);
}

/**
 * @template {Element} Parent
 * @param {Parent} node
 * @param {...Content} content
 */
export function fill(node, ...content) {
  node.replaceChildren(...content.filter((part) => part instanceof Node || typeof part === "string").filter(Boolean));
  return node;
}

/** @type {WeakMap<Element, {key: unknown, version?: unknown}>} */
const drawn = new WeakMap();

/**
 * Makes parent's children match items. An item keeps its node, and is drawn again only
 * when its version changes, so focus, selection and what was unfolded all stay.
 * @template Item
 * @param {Element} parent
 * @param {Item[]} items
 * @param {{key: (item: Item) => unknown, version: (item: Item) => unknown, create: (item: Item) => HTMLElement, draw?: (node: HTMLElement, item: Item) => void}} how
 */
export function reconcile(parent, items, { key, version, create, draw }) {
  const wanted = new Set(items.map(key));
  const kept = new Map();
  for (const node of [...parent.children]) {
    if (wanted.has(drawn.get(node)?.key)) {
      kept.set(drawn.get(node)?.key, node);
    } else {
      node.remove();
    }
  }
  let next = parent.firstElementChild;
  for (const item of items) {
    const node = kept.get(key(item)) ?? create(item);
    const now = { key: key(item), version: version(item) };
    if (drawn.get(node)?.version !== now.version) {
      draw?.(node, item);
    }
    drawn.set(node, now);
    if (node === next) {
      next = node.nextElementSibling;
    } else {
      parent.insertBefore(node, next);
    }
  }
}

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Fills node again only if what it shows has changed.
 * @param {Element} node
 * @param {unknown} facts compared as JSON
 * @param {() => Content[]} draw
 */
export function redraw(node, facts, draw) {
  const now = JSON.stringify([facts]);
  if (shown.get(node) !== now) {
    shown.set(node, now);
    fill(node, ...draw());
  }
}

/** @type {WeakMap<Element, () => string>} */
const clocks = new WeakMap();

/** Makes text that depends on the time. @param {() => string} text */
export function ticking(text) {
  const node = h("span", "ticking", text());
  clocks.set(node, text);
  return node;
}

setInterval(() => {
  for (const node of document.querySelectorAll(".ticking")) {
    const text = clocks.get(node)?.();
    if (text !== node.textContent) {
      fill(node, text);
    }
  }
}, 1000);

/**
 * Makes a section whose body is built when it is first unfolded.
 * @param {Content[]} summary
 * @param {() => Content[]} body
 */
export function foldable(summary, body, open = false) {
  const inside = h("div", "fold-body");
  const build = () => node.open && !inside.firstChild && fill(inside, ...body());
  /** @type {HTMLDetailsElement} */
  const node = h("details", { class: "fold", open, toggle: build }, h("summary", {}, icon("chevron"), ...summary), inside);
  build();
  return node;
}

/** @param {string} title @param {...Content} advice */
export const emptyState = (title, ...advice) => h("div", "empty", h("h2", {}, title), ...advice);

/** Makes a row of choices. @param {string} name @param {string[]} choices @param {string} chosen @param {(choice: string) => void} choose */
export const segments = (name, choices, chosen, choose) => h("div", { class: "segments", role: "radiogroup", "aria-label": name },
  ...choices.map((choice) => h("label", {}, h("input", { type: "radio", name, checked: choice === chosen, change: () => choose(choice) }), choice)));

/** @param {Element} scroller */
export const isAtEnd = (scroller) => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;

const ring = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";
const icons = {
  bell: "M4 11V7a4 4 0 0 1 8 0v4l1 1.5H3zM7 14.25h2",
  chevron: "M6 4l4 4-4 4",
  close: "M4 4l8 8M12 4l-8 8",
  folder: "M2 3.5h4l1.5 2H14v7H2z",
  image: "M2 3h12v10H2zM2 11l3.5-3.5 3 3 2-2L14 12M10.5 6h.01",
  running: "M8 1.75a6.25 6.25 0 1 1-6.25 6.25",
  waiting: `${ring}M8 5v3l2 1.5`,
  asking: `${ring}M8 4.75V8.5M8 11h.01`,
  good: `${ring}M5.25 8.25l2 2 3.5-4`,
  bad: `${ring}M5.75 5.75l4.5 4.5M10.25 5.75l-4.5 4.5`,
  cut: `${ring}M5.5 8h5`,
  reused: "M2.5 8a5.5 5.5 0 1 0 1.6-3.9M2.5 2v3h3",
  idle: ring,
};

/** @typedef {keyof typeof icons} Icon */

/** @param {Icon} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", `icon icon-${name}`);
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", icons[name]);
  return fill(svg, path);
}
