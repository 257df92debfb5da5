// Draws one entry of a transcript.

import { diffLines, diffStat, isShort } from "./diff.js";
import { foldable, h, icon } from "./dom.js";
import { isPiece, kindOf } from "./entries.js";
import { count, dotted, duration, outcomeIcon, revealed, spending } from "./format.js";
import { linkTo } from "./route.js";

/** @import { Content, Icon } from "./dom.js" */
/** @import { Entry } from "./entries.js" */
/** @import { Forest } from "./forest.js" */
/** @import { Markdown } from "./markdown.js" */
/** @import { Result, ToolCall, Verification } from "./types.js" */

/**
 * @typedef {{id: string, forest: Forest}} Reader the child whose transcript it is
 * @typedef {Reader & {markdown: Markdown, open?: boolean, raw?: boolean}} Context also how the entry was shown before
 */

/** A diff up to this length starts unfolded. */
const shortDiff = 2000;

/** @type {Record<string, (entry: Entry, context: Context) => Content>} */
const drawers = {
  message,
  text: ({ text }, { markdown, raw }) => markdown.draw(text, raw),
  thought: ({ text }, { markdown, open, raw }) => foldable([h("span", "muted", "Thinking"), h("span", "title muted", text.slice(0, 200))], () => [markdown.draw(text, raw)], open),
  tool_call: toolCall,
  // Its call is further up than has been loaded.
  tool_result: ({ event }, context) => toolCall({ event, text: "", ending: event }, context),
  plan: ({ event }) => h("ul", "plan", ...(event.plan ?? []).map((step) =>
    h("li", { title: step.status }, icon(step.status === "completed" ? "good" : step.status === "in_progress" ? "waiting" : "idle"), step.text))),
  question: approval,
  approval: ({ event }) => approval({ event, text: "", ending: event }),
  check: ({ event, ending }, { open }) => checkFold(/** @type {Verification} */ (ending?.verification ?? event.verification), { ended: Boolean(ending), open }),
  result: ({ event }) => event.result && turnResult(event.result),
  start: () => h("div", "marker", "started"),
  end: () => h("div", "marker", "settled"),
};

/** @param {Entry} entry @param {Context} context */
export const drawEntry = (entry, context) => drawers[kindOf(entry.event)]?.(entry, context) ?? h("div", "notice", entry.text);

/** Says who sent a message. @param {string} from @param {Reader} reader @returns {Content[]} */
export function sender(from, { id, forest }) {
  const [role, name] = from.split(":");
  const root = { person: "You", host: `${name} (MCP host)`, gateway: "Notice from the gateway" }[role];
  const relative = forest.children.get(from);
  return root ? [root] : [relative?.parent === id ? "Report from " : "From ", h("a", { href: linkTo(from) }, relative?.label || from)];
}

/** @param {string} child @param {{id?: string, images?: unknown[]}} message */
export function pictures(child, { id, images }) {
  return images && h("div", "pictures", ...images.map((_, n) => {
    const address = `api/children/${child}/messages/${id}/images/${n}`;
    return h("a", { href: address, target: "_blank" }, h("img", { src: address, alt: `Attached image ${n + 1}`, loading: "lazy" }));
  }));
}

/** @param {string | undefined} from @param {Reader} reader */
const isMail = (from, { id, forest }) => from === "gateway" || forest.children.get(from ?? "")?.parent === id;

/**
 * Returns what is Markdown in an entry, if anything. A person's words are not, and neither are
 * the gateway's, which quote what commands have printed.
 * @param {Entry} entry @param {Reader} reader
 */
export function proseOf({ event, text }, reader) {
  if (event.type !== "message") {
    return isPiece(event) ? text : "";
  }
  return ["person", "gateway"].includes(event.from?.split(":")[0] ?? "") ? "" : isMail(event.from, reader) ? unmarked(text) : text;
}

/** @param {string} mail */
const unmarked = (mail) => mail.replace(/^\[dsh-gateway\] (Your child \w+ reports:\n)?/, "");

/** @param {Entry} entry @param {Context} context */
function message(entry, context) {
  const { event, text } = entry;
  const [mail, prose] = [isMail(event.from, context), proseOf(entry, context)];
  return h("div", `message ${mail ? "mail" : ""}`,
    h("header", {}, ...sender(event.from ?? "", context)),
    prose ? context.markdown.draw(prose, context.raw) : h("div", "markdown", h("p", {}, mail ? unmarked(text) : text)),
    pictures(context.id, event));
}

/** @param {Entry} entry @param {Context} context */
function toolCall({ event, ending, progress }, { id, forest, open }) {
  const tool = { ...ending?.tool, ...event.tool };
  const cwd = `${forest.children.get(id)?.cwd}/`;
  const local = (/** @type {string} */ path) => (path.startsWith(cwd) ? path.slice(cwd.length) : path);
  const title = local(titleOf(tool));
  const diffs = ending?.tool?.diffs ?? tool.diffs ?? [];
  /** @type {[Icon, string]} */
  const [sign, state] = !ending ? ["running", progress?.slice(0, 40) ?? "running"] : ending.type === "result" ? ["cut", "cut short"] : tool.failed ? ["bad", "failed"] : ["good", ""];
  const took = ending && ending !== event && duration(Date.parse(ending.time) - Date.parse(event.time));
  return foldable(
    [icon(sign), h("strong", {}, tool.name ?? "Result"), h("code", "title", title), diffs.length > 0 && diffStat(diffs), h("small", {}, dotted(state, took))],
    () => [
      ...diffs.flatMap((diff) => [local(diff.path) !== title && h("h5", {}, local(diff.path)), diffLines(diff.hunks)]),
      ...(diffs.length ? [] : section("Input", tool.input === undefined ? tool.title : JSON.stringify(tool.input, null, 2))),
      ...output(ending?.text || (ending && !diffs.length ? "(none)" : "")),
    ],
    open ?? (diffs.length > 0 && isShort(diffs, shortDiff)));
}

/** A call with no title of its own goes by its first argument that is text. @param {ToolCall} tool */
const titleOf = ({ name, title, input }) =>
  (title && title !== name ? title : Object.values(input ?? {}).find((value) => typeof value === "string")?.slice(0, 200) ?? "");

/** @param {string} name @param {string} [text] */
const section = (name, text) => (text ? [h("h5", {}, name), h("pre", {}, text)] : []);

/** The line that marks a cut is in the middle, where it is easily missed. @param {string} text */
const output = (text) => section(/^\[\d+ bytes are left out here\]$/m.test(text) ? "Output, without its middle" : "Output", text);

/** @param {Verification} check @param {{ended: boolean, open?: boolean}} how */
export function checkFold({ command, attempts, passed, exitCode, output: printed }, { ended, open }) {
  /** @type {[Icon, string]} */
  const [sign, state] = passed ? ["good", "passed"] : exitCode >= 0 ? ["bad", `failed with status ${exitCode}`] : ended ? ["cut", "cut short"] : ["running", "running"];
  return foldable(
    [icon(sign), h("strong", {}, `Check ${attempts}`), h("code", "title", revealed(command)), h("small", {}, state)],
    () => output(printed || "(none)"),
    open);
}

/** @param {Entry} entry */
function approval({ event, ending }) {
  /** @type {[Icon, string]} */
  const [sign, verdict] = !ending ? ["asking", "Asked"] : ending.approval?.allowed ? ["good", "Approved"] : ["bad", "Denied"];
  return h("div", "verdict", icon(sign), h("strong", `tone-${sign}`, verdict), h("code", {}, revealed(event.approval?.action || event.approval?.tool || "")));
}

/** @param {Result} turn */
export function turnResult(turn) {
  const failed = turn.agents?.failed;
  const sign = failed ? "bad" : outcomeIcon(turn.stopReason);
  return h("div", "result",
    h("div", "verdict", icon(sign), h("strong", `tone-${sign}`, dotted(turn.stopReason, turn.failure, Boolean(failed) && `${count(failed ?? 0, "agent")} failed`)), h("span", "muted", dotted(duration(turn.durationMs), spending(turn.usage)))),
    turn.diagnostic && h("p", "notice", turn.diagnostic),
    turn.structured !== undefined && h("pre", {}, JSON.stringify(turn.structured, null, 2)));
}
