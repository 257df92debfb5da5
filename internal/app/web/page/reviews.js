// What reviewers have found: in a child's worktree, or as one reviewer's own view.

import { call } from "./api.js";
import { fileDiff, findingNote, isShort } from "./diff.js";
import { emptyState, fill, h, icon, redraw } from "./dom.js";
import { isLive } from "./forest.js";
import { count, revealed } from "./format.js";
import { Problem } from "./problem.js";
import { linkTo } from "./route.js";

/** @import { Content, Icon } from "./dom.js" */
/** @import { Forest } from "./forest.js" */
/** @import { Child, Detail, Diff, ProviderStatus, Review } from "./types.js" */

/** The reviews of one child's change. Any child that works in its worktree may be one. */
export class Reviews {
  #forest;
  #problem;
  #onChange;
  /** @type {Detail | undefined} */
  #detail;
  /** By child: null if it is no reviewer, or has yet to be read. @type {Map<string, Review | null>} */
  #made = new Map();
  /** Those of the change as it is now. @type {Review[]} */
  #current = [];
  #provider = h("select", { "aria-label": "Reviewer" });
  #offered = Promise.resolve();
  /** Those that have ended. @type {Child[]} */
  reviewers = [];
  node = h("div", "reviews");

  /** @param {Forest} forest @param {Problem} problem @param {() => void} onChange */
  constructor(forest, problem, onChange) {
    this.#forest = forest;
    this.#problem = problem;
    this.#onChange = onChange;
    this.controls = h("div", { class: "controls", hidden: true }, this.#provider, problem.button("Review", () => this.#start(), { title: "Have a read-only agent review this change" }));
  }

  get findings() {
    return this.#current.flatMap((review) => review.findings);
  }

  /** @param {Detail} detail @param {Diff[]} diffs */
  update(detail, diffs) {
    if (!this.#detail) {
      this.#offered = this.#problem.attempt(() => this.#offerReviewers(detail.provider));
    }
    this.#detail = detail;
    const visitors = [...this.#forest.children.values()].filter((child) => child.cwd === detail.worktree?.path && child.id !== detail.id && child.parent !== detail.id);
    visitors.filter((child) => !isLive(child) && !this.#made.has(child.id)).forEach((child) => this.#read(child.id));
    const isCurrent = (/** @type {Child} */ child) => {
      const review = this.#made.get(child.id);
      return Boolean(review && !isLive(detail) && Date.parse(child.created) >= Date.parse(detail.updated) && isOf(review, diffs));
    };
    const shown = visitors.filter((child) => isLive(child) || this.#made.get(child.id));
    this.reviewers = shown.filter((child) => !isLive(child));
    this.#current = shown.filter(isCurrent).flatMap((child) => this.#made.get(child.id) ?? []);
    redraw(this.node, shown.map((child) => [child.id, child.state, isCurrent(child)]), () => shown.map((child) => {
      const [review, name] = [this.#made.get(child.id), h("a", { href: linkTo(child.id, isLive(child) ? "" : "findings") }, child.provider)];
      return !review ? h("div", "verdict", icon("running"), name, `is at work here: ${child.label}`)
        : isCurrent(child) ? verdict(review, name)
        : h("div", "verdict muted", icon("cut"), name, `had ${count(review.findings.length, "finding")} in an earlier version`);
    }));
  }

  /** @param {string} id */
  async #read(id) {
    this.#made.set(id, null);
    await call("GET", `children/${id}/findings`).then((review) => this.#made.set(id, review), (error) => this.#problem.show(error));
    this.#onChange();
  }

  /** Another product comes first. @param {string} author */
  async #offerReviewers(author) {
    /** @type {ProviderStatus[]} */
    const providers = await call("GET", "providers");
    const able = providers.filter(({ capabilities: can }) => can.outputSchema && can.persona && can.permissions?.includes("read-only") && !can.inheritsParentContext);
    fill(this.#provider, ...able.map(({ name }) => h("option", {}, name)));
    this.#provider.value = (able.find(({ name, ready }) => ready && name !== author) ?? able[0])?.name;
  }

  async #start() {
    await this.#offered;
    return call("POST", `children/${this.#detail?.id}/reviews`, this.#provider.value);
  }
}

/** Reports whether the reviewer was shown these diffs. One that is incomplete may lack some. @param {Review} review @param {Diff[]} diffs */
function isOf({ diffs: shown, omitted = [], problem }, diffs) {
  const now = new Map(diffs.map(({ path, hunks }) => [path, hunks]));
  return shown.every(({ path, hunks }) => now.get(path) === hunks) && (Boolean(problem) || shown.length + omitted.length === diffs.length);
}

/** @param {Review} review @param {Content} name */
function verdict({ summary, problem, findings }, name) {
  /** @type {[Icon, string]} */
  const [sign, words] = problem ? ["bad", "incomplete"] : findings.length ? ["asking", count(findings.length, "finding")] : ["good", "no findings"];
  return h("div", "verdict", icon(sign), name, h("strong", `tone-${sign}`, words), h("span", {}, revealed(problem ?? summary ?? "")));
}

/** A reviewer's findings, in the diff that it was shown. */
export class Findings {
  node = h("div", "changes");
  #version = "";

  /** @param {{detail: Detail}} update */
  async apply({ detail }) {
    const version = detail.updated + detail.state;
    if (version === this.#version) {
      return;
    }
    this.#version = version;
    fill(this.node, emptyState(isLive(detail) ? "It is still at work" : "Loading…"));
    const content = await call("GET", `children/${detail.id}/findings`).then(
      (review) => (review ? drawReview(review, detail.provider) : [emptyState(isLive(detail) ? "It is still at work" : "This child has made no review")]),
      (error) => [new Problem().show(error)]);
    // The answer about a later version may have overtaken this one.
    if (version === this.#version) {
      fill(this.node, ...content);
    }
  }
}

/** @param {Review} review @param {string} provider */
function drawReview(review, provider) {
  const { diffs, findings } = review;
  const open = isShort(diffs) && !findings.length;
  return [
    verdict(review, provider),
    ...findings.filter((finding) => !diffs.some((diff) => diff.path === finding.file)).map(findingNote),
    h("div", "files", ...diffs.map((diff) => {
      const own = findings.filter((finding) => finding.file === diff.path);
      return fileDiff(diff, { open: open || own.length > 0, findings: own });
    })),
  ];
}
