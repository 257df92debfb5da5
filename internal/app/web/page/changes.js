// The patch in a child's worktree.

import { call } from "./api.js";
import { diffStat, fileDiff, splitPatch } from "./diff.js";
import { emptyState, fill, h } from "./dom.js";
import { count } from "./format.js";
import { Problem } from "./problem.js";

/** @import { Changes, Detail } from "./types.js" */

/** The files of a patch up to this length start unfolded. */
const shortPatch = 100_000;

/** @param {Detail} detail */
export function changes({ id, worktree }) {
  if (!worktree) {
    return [emptyState("No worktree", h("p", {}, "This child has no copy of its own. Start one with ", h("code", {}, "--worktree"), " to review its patch here before you apply it."))];
  }
  const problem = new Problem();
  const summary = h("span", "title", "Reading the worktree…");
  const files = h("div", "files");
  const refresh = problem.button("Refresh", async () => {
    /** @type {Changes} */
    const { patch, unapplied } = await call("GET", `children/${id}/changes`);
    const diffs = splitPatch(patch);
    const advice = unapplied ? [" · bring it in with ", h("code", {}, `dsh-gateway apply ${id}`)] : [" · applied"];
    fill(summary, ...(diffs.length ? [`${count(diffs.length, "file")} `, diffStat(diffs), ...advice] : ["It has changed nothing so far."]));
    fill(files, ...diffs.map((diff) => fileDiff(diff, patch.length < shortPatch)));
  });
  refresh.click();
  return [h("div", "changes-summary", summary, refresh), problem.node, files];
}
