// What children have spent, and what is left of each quota.

import { call } from "./api.js";
import { emptyState, h, redraw, segments } from "./dom.js";
import { ago, compact, date, dotted, spending } from "./format.js";
import { paced } from "./pace.js";
import { Problem } from "./problem.js";
import { linkTo } from "./route.js";

/** @import { Content } from "./dom.js" */
/** @import { Forest } from "./forest.js" */
/** @import { Quota, Share, Spending, Usage } from "./types.js" */

const spans = ["7 days", "30 days", "90 days"];
const maxRows = 10;

/** The parts of a bar. @type {Record<string, (usage: Usage) => number>} */
const kinds = {
  cached: (usage) => usage.cachedInputTokens ?? 0,
  input: (usage) => (usage.inputTokens ?? 0) - (usage.cachedInputTokens ?? 0),
  output: (usage) => usage.outputTokens ?? 0,
};

/** @param {Usage} [usage] */
const size = (usage) => (usage?.inputTokens ?? 0) + (usage?.outputTokens ?? 0);

/** @param {Forest} forest @param {AbortSignal} signal */
export function usagePage(forest, signal) {
  let span = spans[1];
  const [problem, charts] = [new Problem(), h("div", "charts", emptyState("Loading…"))];
  const load = async () => {
    const asked = span;
    /** @type {Spending} */
    const spent = await call("GET", `usage?days=${parseInt(asked)}`);
    if (asked === span) {
      redraw(charts, spent, () => draw(spent));
    }
  };
  const choose = (/** @type {string} */ chosen) => {
    span = chosen;
    problem.attempt(load);
  };
  const refresh = paced(() => problem.attempt(load), 2000);
  forest.addEventListener("change", refresh, { signal });
  refresh();
  return h("main", "scroller", h("div", "sheet usage",
    h("header", {}, h("h1", {}, "Usage"), segments("Span", spans, span, choose)),
    problem.node, charts));
}

/** @param {Spending} spent @returns {Content[]} */
function draw({ total, days, calendar, providers, models, trees, quota }) {
  const quotas = section("Quota", ...(quota?.map(quotaRow) ?? [h("p", "muted", "No runtime has reported a rate limit's window.")]));
  if (!size(total)) {
    return [emptyState("No usage in these days", h("p", {}, "It appears here as children report it.")), quotas];
  }
  const legend = h("p", "legend", ...Object.keys(kinds).map((kind) => h("span", {}, h("i", kind), kind === "cached" ? "cached input" : kind)));
  return [
    section("By day", h("p", "muted", `${spending(total)} in all. A cost counts only where the runtime states it.`), dayChart(calendar, days), legend),
    quotas,
    section("By provider", ...shareRows(providers, ({ name }) => name)),
    section("By model", ...shareRows(models, ({ name }) => name)),
    section("By tree", ...shareRows(trees, ({ name, label }) => h("a", { href: linkTo(name) }, label || name))),
  ];
}

/** @param {string} title @param {...Content} content */
const section = (title, ...content) => h("section", { "aria-label": title }, h("h2", {}, title), ...content);

/** @param {Usage} usage @param {number} most what fills the bar @param {"width" | "height"} length */
function stack(usage, most, length) {
  return Object.entries(kinds).map(([kind, part]) => {
    const node = h("i", kind);
    node.style[length] = `${(100 * part(usage)) / (most || 1)}%`;
    return node;
  });
}

/** @param {string[]} calendar @param {Share[]} days */
function dayChart(calendar, days) {
  const most = Math.max(...days.map(({ usage }) => size(usage)));
  return h("figure", "days",
    h("div", "scale", ...[1, 0.5, 0].map((part) => h("span", {}, compact.format(part * most)))),
    h("div", "plot", ...calendar.map((day) => {
      const usage = days.find(({ name }) => name === day)?.usage;
      const words = `${day}: ${usage ? spending(usage) : "nothing"}`;
      return h("div", { role: "img", title: words, "aria-label": words }, ...(usage ? stack(usage, most, "height") : []));
    })),
    h("figcaption", {}, h("span", {}, calendar[0]), h("span", {}, calendar.at(-1))));
}

/** @param {Share[] | null} shares @param {(share: Share) => Content} name */
function shareRows(shares, name) {
  const sorted = (shares ?? []).toSorted((a, b) => size(b.usage) - size(a.usage));
  return [
    ...sorted.slice(0, maxRows).map((share) =>
      h("div", "share", h("span", "title", name(share)), h("span", "bar", ...stack(share.usage, size(sorted[0].usage), "width")), h("small", {}, spending(share.usage)))),
    sorted.length > maxRows && h("p", "muted", `and ${sorted.length - maxRows} smaller ones`),
  ];
}

/** @param {Quota} quota */
function quotaRow({ provider, profile, name, usedPercent, resetsAt, seen }) {
  const isOver = Boolean(resetsAt) && Date.parse(resetsAt ?? "") < Date.now();
  const title = dotted(provider, profile, name);
  const used = h("i", isOver ? "cached" : usedPercent < 90 ? "input" : "tone-bad");
  used.style.width = `${Math.min(100, usedPercent)}%`;
  return h("div", "share", h("span", "title", title),
    h("span", { class: "bar", role: "meter", "aria-label": title, "aria-valuenow": usedPercent }, used),
    h("small", {}, dotted(`${Math.round(usedPercent)}% used`, `seen ${ago(seen)}`, resetsAt && `${isOver ? "was reset" : "resets"} ${date(resetsAt)}`)));
}
