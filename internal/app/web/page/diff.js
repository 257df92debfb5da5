// Changes to files, from the unified format. Only a line feed ends a line, so no pattern
// here has the m flag: with it, a carriage return in a file could pass for a header's start.

import { foldable, h } from "./dom.js";
import { count, revealed } from "./format.js";

/** @import { Content } from "./dom.js" */
/** @import { Diff, Finding } from "./types.js" */

const linesAtOnce = 1000;

/** The files of a change up to this length start unfolded. */
const shortChange = 100_000;

/** @param {Diff[]} diffs */
export const isShort = (diffs, limit = shortChange) => diffs.reduce((sum, diff) => sum + diff.hunks.length, 0) < limit;

/** @param {Diff} diff @param {{open: boolean, findings: Finding[], tag?: Content}} how */
export function fileDiff(diff, { open, findings, tag }) {
  return foldable(
    [h("code", "title", revealed(diff.path)), findings.length > 0 && h("span", "tag tone-asking", count(findings.length, "finding")), tag, diffStat([diff])],
    () => [diffLines(diff.hunks, findings)],
    open);
}

/** @param {Diff[]} diffs */
export function diffStat(diffs) {
  const total = (/** @type {RegExp} */ sign) => diffs.reduce((sum, diff) => sum + (diff.hunks.match(sign)?.length ?? 0), 0);
  return h("span", "stat", h("span", "tone-good", `+${total(/(^|\n)\+/g)}`), " ", h("span", "tone-bad", `−${total(/(^|\n)-/g)}`));
}

/** @param {Finding} finding */
export function findingNote({ severity, provider, file, line, reason }) {
  return h("aside", `finding ${severity}`,
    h("header", {}, h("strong", {}, severity), h("code", {}, revealed(line ? `${file}:${line}` : file)), h("span", "muted", provider)),
    h("p", {}, revealed(reason)));
}

/** @param {string} hunks */
function numbered(hunks) {
  let [before, after] = [0, 0];
  return hunks.replace(/\n$/, "").split("\n").map((text) => {
    const start = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
    if (start) {
      [before, after] = [Number(start[1]), Number(start[2])];
    }
    const kind = { "+": "added", "-": "removed", " ": "same" }[text[0]] ?? "note";
    return { text, kind, before: (kind === "same" || kind === "removed") && before++, after: (kind === "same" || kind === "added") && after++ };
  });
}

/** A finding stands below its line, or at the top if the hunks do not have that. @param {string} hunks @param {Finding[]} findings */
export function diffLines(hunks, findings = []) {
  const lines = numbered(hunks);
  const unplaced = findings.filter((finding) => !lines.some((line) => line.after === finding.line));
  // Line ends are worth a mark only where they differ.
  const endsDiffer = lines.some(({ text, kind }) => kind !== "note" && !text.endsWith("\r"));
  const draw = (/** @type {typeof lines[0]} */ { text, kind, before, after }) => [
    h("div", { class: kind, "data-before": before, "data-after": after },
      h("span", {}, revealed(text.replace(/\r$/, "")), endsDiffer && text.endsWith("\r") && h("small", "line-end", "CRLF"))),
    ...findings.filter((finding) => finding.line === after).map(findingNote),
  ];
  const showMore = () => {
    more.before(...lines.splice(0, linesAtOnce).flatMap(draw));
    more.textContent = `Show more of the last ${count(lines.length, "line")}`;
    if (!lines.length) {
      more.remove();
    }
  };
  const more = h("button", { click: showMore });
  const node = h("div", "diff", ...unplaced.map(findingNote), more);
  do {
    showMore();
  } while (findings.some((finding) => lines.some((line) => line.after === finding.line)));
  return node;
}
