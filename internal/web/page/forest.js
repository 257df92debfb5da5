// Every child that the gateway knows, and the rows that the tree shows of them.

import { status } from "./format.js";

/** @import { Child, Update } from "./types.js" */

/**
 * @typedef {object} Row a workspace, or a child in one
 * @property {string} key a child's id, or a workspace's path
 * @property {string} above the key of the row that it hangs from
 * @property {number} level 0 for a workspace
 * @property {number} size how many children it has directly below it
 * @property {Child} [child]
 * @property {boolean} [context] it is shown only for what is below it
 *
 * @typedef {{text: string, view: string, folded: Set<string>}} Filter
 */

/** @param {Child} child */
export const isLive = (child) => child.state !== "settled";

/** @type {Record<string, (child: Child) => boolean | undefined>} */
export const views = {
  All: (child) => !child.archived,
  Live: isLive,
  Failed: (child) => !child.archived && status(child).icon === "bad",
  Archived: (child) => child.archived,
};

const aroundMs = 10 * 60_000;
const treesEachWay = 8;

/** Sends "change" after each update. */
export class Forest extends EventTarget {
  /** In the order of their creation. @type {Map<string, Child>} */
  children = new Map();
  /** @type {Map<string, string[]>} */
  #below = new Map();
  /** @type {WeakMap<Child, number>} */
  #received = new WeakMap();

  /** @param {Update} update */
  apply({ whole, children }) {
    if (whole) {
      this.children.clear();
      this.#below.clear();
    }
    for (const child of children) {
      if (!this.children.has(child.id)) {
        add(this.#below, child.parent, child.id);
      }
      this.children.set(child.id, child);
      if (isLive(child)) {
        this.#received.set(child, performance.now());
      }
    }
    this.dispatchEvent(new Event("change"));
  }

  /** @param {string} id */
  below(id) {
    return (this.#below.get(id) ?? []).flatMap((each) => this.children.get(each) ?? []);
  }

  /** Returns the child and its descendants, parents first. @param {string} id @returns {Child[]} */
  subtree(id) {
    const child = this.children.get(id);
    return child ? [child, ...this.below(id).flatMap((each) => this.subtree(each.id))] : [];
  }

  /** Returns the child and its ancestors, from the top down. @param {string} id @returns {Child[]} */
  lineage(id) {
    const child = this.children.get(id);
    return child ? [...this.lineage(child.parent), child] : [];
  }

  /**
   * Returns the tops of the child's tree and of those that were at work around the same
   * time in its workspace: the nearest few, oldest first.
   * @param {string} id
   */
  contemporaries(id) {
    const [top] = this.lineage(id);
    if (!top) {
      return [];
    }
    const span = (/** @type {Child} */ child) => [Date.parse(child.created), isLive(child) ? Infinity : Date.parse(child.updated)];
    const [start, end] = span(top);
    const near = this.below("").filter((other) => {
      if (workspaceOf(other) !== workspaceOf(top) || other.archived !== top.archived) {
        return false;
      }
      const [from, to] = span(other);
      return from < end + aroundMs && to > start - aroundMs;
    });
    const at = near.indexOf(top);
    return near.slice(Math.max(0, at - treesEachWay), at + treesEachWay + 1);
  }

  /** Returns how long the child has been live, up to now. @param {Child} child */
  elapsed(child) {
    const now = performance.now();
    return child.durationMs + now - (this.#received.get(child) ?? now);
  }

  /** Lists the newest workspace and tree first. A match brings its ancestors along. @param {Filter} filter */
  rows({ text, view, folded }) {
    const words = text.toLowerCase().split(/\s+/).filter(Boolean);
    /** @type {(child: Child, above: string, level: number) => Row[]} */
    const rowsOf = (child, above, level) => {
      const inside = this.below(child.id).map((each) => rowsOf(each, child.id, level + 1)).filter((rows) => rows.length);
      const matches = views[view](child) && words.every((word) => searchable(child).includes(word));
      const row = { key: child.id, above, level, size: inside.length, child, context: !matches };
      return matches || inside.length ? [row, ...(folded.has(child.id) ? [] : inside.flat())] : [];
    };
    /** @type {Map<string, Row[][]>} */
    const workspaces = new Map();
    for (const top of this.below("").reverse()) {
      const tree = rowsOf(top, workspaceOf(top), 1);
      if (tree.length) {
        add(workspaces, workspaceOf(top), tree);
      }
    }
    return [...workspaces].flatMap(/** @returns {Row[]} */ ([key, trees]) => [
      { key, above: "", level: 0, size: trees.length },
      ...(folded.has(key) ? [] : trees.flat()),
    ]);
  }
}

/** @param {Child} child */
const workspaceOf = (child) => child.origin ?? child.cwd;

/** @param {Child} child */
const searchable = (child) =>
  `${child.label} ${child.id} ${child.provider} ${child.mode} ${status(child).text} ${child.stopReason} ${workspaceOf(child)}`.toLowerCase();

/** @template T @param {Map<string, T[]>} lists @param {string} key @param {T} item */
function add(lists, key, item) {
  const list = lists.get(key) ?? [];
  list.push(item);
  lists.set(key, list);
}
