// Every child that the gateway knows, and the rows that the tree shows of them.

import { now } from "./connection.js";
import { status } from "./format.js";

/** @import { Child, Update } from "./types.js" */

/**
 * @typedef {object} Row a workspace, or a child in one
 * @property {string} key a child's id, or a workspace's path
 * @property {string} above the key of the row that it hangs from
 * @property {number} level 0 for a workspace
 * @property {number} size how many children it has directly below it
 * @property {Child} [child]
 * @property {string} [match] what a search has found in its prompts or answers
 * @property {boolean} [context] it is shown only for what is below it
 *
 * @typedef {{text: string, view: string, folded: Set<string>, found: Record<string, string>}} Filter found has the matches of a search, by id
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
  /** Until this is set, it has only the trees that changed last. */
  complete = false;
  /** By parent, and then by id. @type {Map<string, Map<string, Child>>} */
  #below = new Map();
  /** @type {WeakMap<Child, number>} */
  #received = new WeakMap();
  /** The checkout that each worktree copies, by its directory. @type {Map<string, string>} */
  #origins = new Map();
  /** Told of each child in an update, once the list is complete. @type {(before: Child | undefined, child: Child) => void} */
  onNews = () => {};

  /** @param {Update} update */
  apply({ whole, children }) {
    if (this.complete) {
      children.forEach((child) => this.onNews(this.children.get(child.id), child));
    }
    if (whole) {
      this.complete = true;
      this.children.clear();
      this.#below.clear();
    }
    for (const child of children) {
      this.#below.set(child.parent, (this.#below.get(child.parent) ?? new Map()).set(child.id, child));
      this.children.set(child.id, child);
      if (isLive(child)) {
        this.#received.set(child, Date.now());
      }
      if (child.origin) {
        this.#origins.set(child.cwd, child.origin);
      }
      // One that only visits a worktree, as a reviewer does, belongs with its checkout too.
      child.origin ??= this.#origins.get(child.cwd);
    }
    this.dispatchEvent(new Event("change"));
  }

  /** @param {string} id */
  below(id) {
    return [...(this.#below.get(id)?.values() ?? [])];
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
    return child.durationMs + Math.max(0, now() - (this.#received.get(child) ?? Infinity));
  }

  /** Returns the children of one compare, in the order in which they were named. @param {string} group */
  contenders(group) {
    return [...this.children.values()].filter((child) => groupOf(child) === group).sort((a, b) => String(a.key).localeCompare(String(b.key), "en", { numeric: true }));
  }

  /** Lists the newest workspace and tree first. A match brings its ancestors along. @param {Filter} filter */
  rows({ text, view, folded, found }) {
    const words = text.toLowerCase().split(/\s+/).filter(Boolean);
    // This runs at every update, over every child, so it only appends.
    /** @type {(rows: Row[], child: Child, above: string, level: number) => number} how many it listed of the child: 0 or 1 */
    const list = (rows, child, above, level) => {
      const matches = views[view](child) && (!words.length || child.id in found || hasAll(searchable(child), words));
      const row = { key: child.id, above, level, size: 0, child, context: !matches, match: found[child.id] };
      const end = rows.push(row);
      for (const each of this.below(child.id)) {
        row.size += list(rows, each, child.id, level + 1);
      }
      if (!matches && !row.size) {
        rows.pop();
        return 0;
      }
      if (folded.has(child.id)) {
        rows.length = end;
      }
      return 1;
    };
    /** Each begins with the workspace's own row. @type {Map<string, Row[]>} */
    const workspaces = new Map();
    for (const top of this.below("").reverse()) {
      const key = workspaceOf(top);
      const rows = workspaces.get(key) ?? [{ key, above: "", level: 0, size: 0 }];
      if (list(rows, top, key, 1)) {
        rows[0].size++;
        workspaces.set(key, rows);
      }
    }
    return [...workspaces].flatMap(([key, rows]) => (folded.has(key) ? rows[0] : rows));
  }
}

/** @param {string} text @param {string[]} words */
const hasAll = (text, words) => words.every((word) => text.includes(word));

/** @param {Child} child */
export const workspaceOf = (child) => child.origin ?? child.cwd;

/** Returns the name of the compare that started the child, if one did. @param {Child} child */
export const groupOf = (child) => /^compare\/(\w+)\//.exec(child.key ?? "")?.[1];

/** @param {Child} child */
const searchable = (child) =>
  `${child.label} ${child.id} ${child.provider} ${child.mode} ${status(child).text} ${child.stopReason} ${child.failure ?? ""} ${child.machine ?? ""} ${workspaceOf(child)}`.toLowerCase();
