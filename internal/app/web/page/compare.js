// The children of one dsh-gateway compare, side by side.

import { Changes } from "./changes.js";
import { subscribe } from "./connection.js";
import { emptyState, h, reconcile, redraw } from "./dom.js";
import { turnResult } from "./entry.js";
import { standing } from "./heading.js";
import { Markdown } from "./markdown.js";
import { paced } from "./pace.js";
import { Problem } from "./problem.js";
import { linkTo } from "./route.js";

/** @import { Forest } from "./forest.js" */
/** @import { Child, ChildUpdate, Result } from "./types.js" */

/** @param {string} group @param {Forest} forest @param {AbortSignal} signal */
export function comparePage(group, forest, signal) {
  const [heading, columns] = [h("div"), h("div", "contenders")];
  const update = () => {
    const children = forest.contenders(group);
    redraw(heading, [children[0]?.label, forest.complete], () => [
      children.length ? h("h1", {}, children[0].label) : emptyState(forest.complete ? "None of these children is left" : "Loading…"),
    ]);
    reconcile(columns, children, {
      key: (child) => child.id,
      version: (child) => child,
      create: (child) => column(child, forest, signal),
      draw: (node, child) => node.querySelector(".standing")?.replaceWith(standing(child, forest)),
    });
  };
  forest.addEventListener("change", update, { signal });
  update();
  return h("main", "scroller", h("div", "sheet comparison", heading, columns));
}

/** @param {Child} child @param {Forest} forest @param {AbortSignal} left ends when the page is left */
function column({ id, provider }, forest, left) {
  const [answer, problem, markdown, gone] = [h("div", "answer"), new Problem(), new Markdown(), new AbortController()];
  const signal = AbortSignal.any([left, gone.signal]);
  const node = h("section", { class: "contender", "aria-label": provider }, h("h2", {}, h("a", { href: linkTo(id) }, provider)), h("p", "standing"), problem.node, answer);
  /** @type {Result | null} */
  let result;
  /** @type {Changes | undefined} */
  let changes;
  const drawAnswer = paced(async () => {
    const shown = result;
    await markdown.learn([shown?.output ?? ""]);
    redraw(answer, shown, () => (shown ? [shown.output && markdown.draw(shown.output), turnResult(shown)] : []));
  }, 0);
  subscribe(() => `children/${id}`, {
    signal,
    update: (/** @type {ChildUpdate} */ { detail }) => {
      ({ result } = detail);
      problem.show();
      drawAnswer();
      if (detail.worktree && !changes) {
        changes = new Changes(detail, forest, signal);
        node.append(changes.node);
      }
      changes?.apply({ detail });
    },
    refused: (refusal) => (refusal.code === "NOT_FOUND" ? gone.abort() : problem.show(refusal)),
  });
  return node;
}
