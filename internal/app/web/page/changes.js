// The change in a child's worktree: read it, have it reviewed, and apply or discard it.

import { call } from "./api.js";
import { connected } from "./connection.js";
import { agreed } from "./dialog.js";
import { diffStat, fileDiff, findingNote, isShort } from "./diff.js";
import { emptyState, fill, h, reconcile, redraw } from "./dom.js";
import { checkFold } from "./entry.js";
import { isLive } from "./forest.js";
import { count, dotted, revealed } from "./format.js";
import { paced, sleep } from "./pace.js";
import { Problem } from "./problem.js";
import { Reviews } from "./reviews.js";
import { go, route } from "./route.js";

/** @import { Forest } from "./forest.js" */
/** @import { Applied, Change, Detail, Diff } from "./types.js" */

/** Neither a child's commands nor the person's editor say when they write, so the page looks this often. */
const lookMs = 1500;

export class Changes {
  #forest;
  #detail;
  /** @type {Change | undefined} */
  #change;
  /** The paths that the person has left out. They outlast a reload. @type {Set<string>} */
  #excluded;
  #reviews;
  #refresh = paced(() => this.#read(), lookMs);

  #readProblem = new Problem();
  #problem = new Problem();
  #summary = h("span", "title", "Reading the worktree…");
  #apply = this.#problem.button("Apply", () => this.#applyChosen(), { class: "primary", hidden: true });
  #discard = this.#problem.button("Discard", () => this.#discardTree(), { class: "danger", hidden: true, title: "Delete this child and its worktree" });
  #outcome = h("p", { class: "outcome tone-good", role: "status" });
  #check = h("div", "check");
  #warnings = h("div", "warnings");
  #files = h("div", "files");

  /** @param {Detail} detail @param {Forest} forest @param {AbortSignal} signal */
  constructor(detail, forest, signal) {
    this.#forest = forest;
    this.#detail = detail;
    this.#excluded = new Set(JSON.parse(sessionStorage.getItem(`excluded ${detail.id}`) ?? "[]"));
    this.#reviews = new Reviews(forest, this.#problem, () => this.#draw());
    if (!detail.worktree) {
      this.node = emptyState("No worktree", h("p", {}, "This child has no copy of its own. Start one in a worktree to read its change here before you apply it."));
      return;
    }
    this.node = h("div", "changes",
      h("div", "changes-summary", this.#summary, h("div", "controls", this.#reviews.controls, this.#discard, this.#apply)),
      this.#readProblem.node, this.#problem.node, this.#outcome, this.#check, this.#reviews.node, this.#warnings, this.#files);
    forest.addEventListener("change", () => this.apply({ detail: this.#detail }), { signal });
    this.#keepUp(signal);
  }

  /** @param {{detail: Detail}} update */
  apply({ detail }) {
    this.#detail = detail;
    if (detail.worktree) {
      this.#draw();
    }
  }

  /** @param {AbortSignal} signal */
  async #keepUp(signal) {
    while (!signal.aborted) {
      await (document.hidden ? sleep(lookMs) : this.#refresh());
      await connected();
    }
  }

  async #read() {
    try {
      this.#change = await call("GET", `children/${this.#detail.id}/changes`);
      this.#readProblem.show();
    } catch (error) {
      this.#readProblem.show(error);
    }
    this.#draw();
  }

  get #waiting() {
    const applied = new Set(this.#change?.applied);
    return (this.#change?.diffs ?? []).map((diff) => diff.path).filter((path) => !applied.has(path));
  }

  #draw() {
    const { parent, request, result } = this.#detail;
    const live = isLive(this.#detail);
    const check = live ? undefined : result?.verification;
    const isOutdated = check?.passed && this.#change?.edited;
    redraw(this.#check, [live, check, isOutdated], () => [
      isOutdated ? h("p", "tone-asking", "Its check passed, but the worktree has been edited since. Nothing has checked what you see here.")
      : check ? checkFold(check, { ended: true, open: !check.passed })
      : h("p", "muted", live ? "It is still at work, so its change cannot be applied yet." : request.verify ? "Its last turn was not checked." : "It has no verify command, so nothing has checked this."),
    ]);
    if (!this.#change) {
      return;
    }
    const { diffs, digest, leftOut = [], conflict } = this.#change;
    this.#reviews.update(this.#detail, diffs);
    const waiting = new Set(this.#waiting);
    const chosen = [...waiting].filter((path) => !this.#excluded.has(path)).length;
    const applied = diffs.length - waiting.size;
    redraw(this.#summary, [digest, applied, live], () => diffs.length
      ? [`${count(diffs.length, "file")} `, diffStat(diffs), applied > 0 && (waiting.size ? ` · ${applied} applied` : " · applied")]
      : [live ? "It has changed nothing so far." : "It has changed nothing."]);
    this.#apply.hidden = !waiting.size;
    this.#apply.disabled = live || !chosen;
    redraw(this.#apply, [chosen, waiting.size], () => [chosen === waiting.size ? "Apply" : `Apply ${count(chosen, "file")}`]);
    this.#discard.hidden = Boolean(parent) || live;
    this.#reviews.controls.hidden = live || !diffs.length;

    const { findings } = this.#reviews;
    const elsewhere = findings.filter((finding) => !diffs.some((diff) => diff.path === finding.file));
    redraw(this.#warnings, [conflict, leftOut, elsewhere], () => [
      conflict && h("p", "tone-asking", `Apply would be refused: ${conflict.replace("nothing was applied: ", "")}.`),
      leftOut.length > 0 && h("p", "muted", `No part of the change, and only in the worktree: ${revealed(leftOut.join(", "))}`),
      ...elsewhere.map(findingNote),
    ]);
    const findingsIn = (/** @type {Diff} */ diff) => findings.filter((finding) => finding.file === diff.path);
    const open = isShort(diffs);
    reconcile(this.#files, diffs, {
      key: (diff) => diff.path,
      version: (diff) => JSON.stringify([waiting.has(diff.path), findingsIn(diff)]) + diff.hunks,
      create: (diff) => h("div", "file", this.#chooser(diff.path), h("details", { open })),
      draw: (node, diff) => {
        const [box, fold] = /** @type {[HTMLInputElement, HTMLDetailsElement]} */ ([...node.children]);
        box.disabled = !waiting.has(diff.path);
        fold.replaceWith(fileDiff(diff, { open: fold.open, findings: findingsIn(diff), tag: box.disabled && h("span", "tag", "applied") }));
      },
    });
  }

  /** @param {string} path */
  #chooser(path) {
    const change = () => {
      this.#excluded[box.checked ? "delete" : "add"](path);
      sessionStorage.setItem(`excluded ${this.#detail.id}`, JSON.stringify([...this.#excluded]));
      this.#draw();
    };
    /** @type {HTMLInputElement} */
    const box = h("input", { type: "checkbox", checked: !this.#excluded.has(path), "aria-label": `Include ${path}`, change });
    return box;
  }

  async #applyChosen() {
    const waiting = this.#waiting;
    const chosen = waiting.filter((path) => !this.#excluded.has(path));
    const asked = { paths: chosen.length === waiting.length ? null : chosen, digest: this.#change?.digest };
    fill(this.#outcome);
    /** @type {Applied} */
    const { files, checkout, remaining } = await call("POST", `children/${this.#detail.id}/apply`, asked);
    fill(this.#outcome, dotted(`Applied ${count(files?.length ?? 0, "file")} to ${checkout}`, Boolean(remaining) && `${remaining} left in the worktree`));
    await this.#read();
  }

  async #discardTree() {
    const { id } = this.#detail;
    const explanation = "These children are deleted, with their transcripts and worktrees. What has been applied stays in your checkout. This cannot be undone.";
    const reviewers = this.#reviews.reviewers.filter((child) => !child.parent).map((child) => child.id);
    const children = [id, ...reviewers].flatMap((top) => this.#forest.subtree(top));
    if (await agreed({ title: "Discard this work?", explanation, children, action: "Delete it" })) {
      await call("DELETE", `children/${id}?${new URLSearchParams(reviewers.map((each) => ["reviewer", each]))}`);
      if (route().id === id) {
        go("");
      }
    }
  }
}
