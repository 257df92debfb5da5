// Gathers a transcript's events into the entries that a person reads.

/** @import { Event } from "./types.js" */

/**
 * @typedef {object} Entry
 * @property {Event} event the one that began it
 * @property {string} text all the pieces of a message or a thought
 * @property {Event} [ending] a call's result, or the verdict of a question or a check, or else the end of their turn
 * @property {string} [progress] the last sign of life during a call
 */

/** @param {Event} event */
export const isPiece = ({ type }) => type === "text" || type === "thought";

/** A check is a notice that has a verification. @param {Event} event */
export const kindOf = ({ type, verification }) => (verification ? "check" : type);

/** For each kind of event that ends an entry, the kind that began it. @type {Record<string, string>} */
const beginnings = { tool_result: "tool_call", approval: "question", check: "check" };

/**
 * A message that the runtime never accepted goes back to the mailbox, and may be taken
 * again. It is shown in its latest place only.
 * @param {Event[]} events
 */
export function entriesOf(events) {
  /** @type {Entry[]} */
  const entries = [];
  /** @type {Map<string, Entry>} */
  const streaming = new Map();
  /** @type {Map<string, Entry>} */
  const unended = new Map();
  const latest = new Map(events.filter((event) => event.type === "message").map((event) => [event.id, event]));

  for (const event of events) {
    const { id, text = "" } = event;
    const type = kindOf(event);
    const beginning = `${beginnings[type]} ${id}`;
    const begun = unended.get(beginning);
    const continued = streaming.get(`${type} ${id}`);
    const busy = type === "progress" && [...unended.values()].findLast((entry) => entry.event.type === "tool_call");
    if (begun) {
      begun.ending = event;
      unended.delete(beginning);
    } else if (busy) {
      busy.progress = text;
    } else if (continued) {
      continued.text += text;
    } else if (type !== "usage" && type !== "session" && (type !== "message" || latest.get(id) === event)) {
      const entry = { event, text };
      entries.push(entry);
      if (isPiece(event)) {
        streaming.set(`${type} ${id}`, entry);
      } else if (Object.values(beginnings).includes(type)) {
        unended.set(`${type} ${id}`, entry);
      }
    }
    if (type === "message" || type === "tool_call" || type === "result") {
      streaming.clear();
    }
    if (type === "result") {
      unended.forEach((entry) => (entry.ending = event));
      unended.clear();
    }
  }
  return entries;
}
