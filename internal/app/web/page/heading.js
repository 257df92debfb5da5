// Says who a child is, and how it stands.

import { h, icon, ticking } from "./dom.js";
import { dotted, duration, providerOf, spending, status } from "./format.js";
import { linkTo } from "./route.js";

/** @import { Forest } from "./forest.js" */
/** @import { Child } from "./types.js" */

/** @param {Child} child @param {Forest} forest */
export function heading(child, forest) {
  const ancestors = forest.lineage(child.parent);
  return [
    ancestors.length > 0 && h("nav", { class: "lineage", "aria-label": "Ancestors" }, ...ancestors.map(({ id, label }) => h("a", { href: linkTo(id) }, label || id))),
    h("h1", { title: child.label }, child.label || child.id),
    standing(child, forest),
  ];
}

/** @param {Child} child @param {Forest} forest */
export function standing(child, forest) {
  const { icon: sign, text } = status(child);
  return h("p", "standing",
    h("span", `pill tone-${sign}`, icon(sign), dotted(text, text === "settled" && dotted(child.stopReason, child.failure), child.archived && "archived")),
    h("code", {}, child.id),
    h("span", {}, `${dotted(providerOf(child), child.mode, `depth ${child.depth}`, spending(child.usage))} · `, ticking(() => duration(forest.elapsed(child)))));
}
