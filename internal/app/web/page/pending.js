// What waits: a child's requests for approval, and the messages that it has yet to take.

import { call } from "./api.js";
import { now } from "./connection.js";
import { diffLines } from "./diff.js";
import { fill, h, icon, reconcile, ticking } from "./dom.js";
import { pictures, sender } from "./entry.js";
import { count, duration, revealed } from "./format.js";
import { Problem } from "./problem.js";

/** @import { Forest } from "./forest.js" */
/** @import { ChildUpdate, Question, WaitingMessage } from "./types.js" */

export class Pending {
  #context;
  #problem = new Problem();
  #questions = h("div", { class: "questions", "aria-live": "polite" });
  #messages = h("ul", { class: "mailbox", "aria-label": "Waiting messages" });
  #tally = h("small");
  #held = h("div", { class: "held", hidden: true }, h("span", "muted", "Held messages go with the next one that is sent."),
    this.#problem.button("Deliver now", () => call("POST", `children/${this.#context.id}/resume`)));
  node = h("div", "pending", this.#questions, this.#tally, this.#messages, this.#held, this.#problem.node);

  /** @param {string} id @param {Forest} forest */
  constructor(id, forest) {
    this.#context = { id, forest };
  }

  /** @param {ChildUpdate} update */
  apply({ detail, mailbox }) {
    reconcile(this.#questions, detail.pending ?? [], { key: ({ id }) => id, version: () => 0, create: (question) => this.#question(question, detail.mode === "workflow") });
    const last = this.#messages.lastElementChild;
    reconcile(this.#messages, mailbox ?? [], {
      key: ({ id }) => id, version: JSON.stringify, create: () => h("li"), draw: (node, message) => this.#drawMessage(node, message),
    });
    if (this.#messages.lastElementChild !== last) {
      this.#messages.scrollTop = this.#messages.scrollHeight;
    }
    fill(this.#tally, mailbox && mailbox.length > 1 && `${count(mailbox.length, "message")} are waiting`);
    this.#held.hidden = detail.mode !== "continuable" || !mailbox?.some((message) => message.held);
  }

  /** @param {Question} question @param {boolean} ofScript a workflow asks for a yes or a no */
  #question({ id, tool, action, directory, diff, reason, deadline }, ofScript) {
    const [title, no, yes] = ofScript ? ["The workflow asks", "No", "Yes"] : ["Needs your approval", "Deny", "Approve"];
    const left = () => duration(Date.parse(deadline) - now());
    const decide = (/** @type {boolean} */ allowed) => () => call("PUT", `questions/${id}/allowed`, allowed);
    return h("section", { class: "question", "aria-label": "Request for approval" },
      h("header", {}, icon("asking"), h("strong", {}, title), !ofScript && h("span", "muted", tool)),
      h("pre", {}, revealed(action)),
      directory && h("p", {}, h("span", "muted", "In "), h("code", {}, revealed(directory))),
      diff && diffLines(diff),
      reason && h("p", {}, h("span", "muted", "Its reason: "), revealed(reason)),
      h("footer", {},
        h("span", "muted", ticking(() => (ofScript ? `It waits another ${left()}` : `Denied in ${left()} unless you decide`))),
        this.#problem.button(no, decide(false)),
        this.#problem.button(yes, decide(true), { class: "primary" })));
  }

  /** @param {HTMLElement} node @param {WaitingMessage} message */
  #drawMessage(node, message) {
    const child = this.#context.id;
    fill(node,
      h("span", "tag", message.held ? "held" : message.steer ? "steering" : "queued"),
      h("span", "muted", ...sender(message.from, this.#context)),
      h("span", { class: "title", title: message.text.slice(0, 2000) }, message.text.slice(0, 500)),
      pictures(child, message),
      message.removable && this.#problem.button("Remove", () => call("DELETE", `children/${child}/messages/${message.id}`), { class: "quiet" }));
  }
}
