// Changes to files, from the unified format. Only a line feed ends a line, so no pattern
// here has the m flag: with it, a carriage return in a file could pass for a header's start.

import { foldable, h } from "./dom.js";
import { count, revealed } from "./format.js";

/** @import { Diff } from "./types.js" */

const linesAtOnce = 1000;

/** @param {Diff} diff @param {boolean} open */
export function fileDiff(diff, open) {
  return foldable([h("code", "title", diff.path), diffStat([diff])], () => [diffLines(diff.hunks)], open);
}

/** @param {Diff[]} diffs */
export function diffStat(diffs) {
  const total = (/** @type {RegExp} */ sign) => diffs.reduce((sum, diff) => sum + (diff.hunks.match(sign)?.length ?? 0), 0);
  return h("span", "stat", h("span", "tone-good", `+${total(/(^|\n)\+/g)}`), " ", h("span", "tone-bad", `−${total(/(^|\n)-/g)}`));
}

/** @param {string} hunks */
export function diffLines(hunks) {
  const lines = hunks.replace(/\n$/, "").split("\n");
  let [before, after] = [0, 0];
  const draw = (/** @type {string} */ line) => {
    const start = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (start) {
      [before, after] = [Number(start[1]), Number(start[2])];
    }
    const kind = { "+": "added", "-": "removed", " ": "same" }[line[0]] ?? "note";
    return h("div", {
      class: kind,
      "data-before": (kind === "same" || kind === "removed") && before++,
      "data-after": (kind === "same" || kind === "added") && after++,
    }, h("span", {}, revealed(line.replace(/\r$/, ""))));
  };
  const showMore = () => {
    more.before(...lines.splice(0, linesAtOnce).map(draw));
    more.textContent = `Show more of the last ${count(lines.length, "line")}`;
    if (!lines.length) {
      more.remove();
    }
  };
  const more = h("button", { click: showMore });
  const node = h("div", "diff", more);
  showMore();
  return node;
}

/** Splits what git diff prints. A file with no hunks gets its header's facts instead. @param {string} patch @returns {Diff[]} */
export function splitPatch(patch) {
  return patch.split(/(?<=^|\n)diff --git /).slice(1).map((part) => {
    const start = part.search(/(?<=\n)(@@ |GIT binary patch)/);
    const [names, ...facts] = part.slice(0, start < 0 ? undefined : start).trimEnd().split("\n");
    const path = /\nrename to ([^\n]*)/.exec(part)?.[1] ?? names.slice(Math.ceil(names.length / 2)).replace(/^("?)b\//, "$1");
    const rest = start < 0 ? [] : [part.startsWith("@@", start) ? part.slice(start) : "binary file"];
    return { path, hunks: [...facts.filter((fact) => !/^(index|---|\+\+\+) /.test(fact)), ...rest].join("\n") };
  });
}
