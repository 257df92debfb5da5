// Words and numbers for people.

/** @import { Icon } from "./dom.js" */
/** @import { Child, Usage } from "./types.js" */

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (seconds < 60) {
    return seconds < 10 ? `${(Math.floor(Math.max(0, ms) / 100) / 10).toFixed(1)}s` : `${seconds}s`;
  }
  if (hours < 24) {
    return hours ? `${hours}h ${minutes % 60}m` : `${minutes}m ${seconds % 60}s`;
  }
  return `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/** @param {string} time */
export function ago(time) {
  const ms = Date.now() - Date.parse(time);
  return ms < 60_000 ? "just now" : `${duration(ms).split(" ")[0]} ago`;
}

const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const dayAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {string | number} time */
export const clock = (time) => timeOfDay.format(new Date(time));

/** @param {string | number} time */
export const date = (time) => dayAndTime.format(new Date(time));

/** What is unknown is empty, not zero. @param {Usage} usage */
export const tokens = ({ inputTokens, outputTokens }) =>
  (inputTokens ?? outputTokens) === null ? "" : compact.format((inputTokens ?? 0) + (outputTokens ?? 0));

/** @param {Usage} usage */
export const cost = ({ costUSD }) => (costUSD === null ? "" : `$${costUSD.toFixed(costUSD < 0.1 ? 4 : 2)}`);

/** @param {Usage} usage */
export const spending = (usage) => dotted(tokens(usage) && `${tokens(usage)} tokens`, cost(usage));

/** @param {Usage[]} all @returns {Usage} */
export function total(all) {
  const sum = (/** @type {keyof Usage} */ key) => all.reduce((known, usage) => (usage[key] === null ? known : (known ?? 0) + usage[key]), /** @type {number | null} */ (null));
  return { inputTokens: sum("inputTokens"), cachedInputTokens: sum("cachedInputTokens"), outputTokens: sum("outputTokens"), costUSD: sum("costUSD") };
}

/** @param {number} n @param {string} one */
export const count = (n, one, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;

/** @param {...(string | false | undefined)} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** Spells out the characters that could hide or reorder part of a command. @param {string} text */
export const revealed = (text) => text.replace(/[^\P{C}\n\t]/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);

/** @param {Child} child */
export const providerOf = ({ provider, machine }) => (machine ? `${provider} on ${machine}` : provider);

/** @param {string} stopReason @returns {Icon} */
export function outcomeIcon(stopReason) {
  return /** @type {Record<string, Icon>} */ ({ "": "idle", completed: "good", aborted: "cut" })[stopReason] ?? "bad";
}

/** @param {Child} child @returns {{icon: Icon, text: string}} */
export function status(child) {
  if (child.questions) {
    return { icon: "asking", text: "needs approval" };
  }
  if (child.unreachable) {
    return { icon: "waiting", text: "unreachable" };
  }
  return { icon: child.state === "settled" ? outcomeIcon(child.stopReason) : child.state, text: child.state };
}
