// What can be done to a child as a whole.

import { call, Refusal } from "./api.js";
import { agreed } from "./dialog.js";
import { h } from "./dom.js";
import { groupOf, isLive } from "./forest.js";
import { count } from "./format.js";
import { linkTo } from "./route.js";

/** @import { Forest } from "./forest.js" */
/** @import { Problem } from "./problem.js" */
/** @import { Child } from "./types.js" */

export class Controls {
  #id;
  #forest;
  #buttons;

  /** @param {string} id @param {Forest} forest @param {Problem} problem */
  constructor(id, forest, problem) {
    this.#id = id;
    this.#forest = forest;
    this.#buttons = {
      compare: h("a", { class: "button" }, "Side by side"),
      fork: h("a", { class: "button", href: linkTo("fork", id), title: "Go on from here in another child, on any provider" }, "Fork"),
      interrupt: problem.button("Interrupt", () => call("POST", `children/${id}/interrupt`), { title: "End its turn. It and its descendants stay." }),
      stop: problem.button("Stop", () => this.#stop(), { class: "danger", title: "End it and everything below it." }),
      archive: problem.button("Archive", () => this.#archive(), { title: "Put this tree away. Nothing is deleted." }),
      restore: problem.button("Unarchive", () => call("PUT", `children/${id}/archived`, false)),
    };
    this.node = h("div", "controls", ...Object.values(this.#buttons));
    this.update();
  }

  update() {
    const child = this.#forest.children.get(this.#id);
    const { compare, fork, interrupt, stop, archive, restore } = this.#buttons;
    const group = child && groupOf(child);
    Object.assign(compare, { hidden: !group, href: linkTo("compare", group) });
    fork.hidden = !child || child.mode === "workflow";
    interrupt.hidden = !child || !isLive(child) || child.mode === "workflow";
    stop.hidden = !this.#live().length;
    archive.hidden = child?.parent !== "" || Boolean(child.archived);
    restore.hidden = child?.parent !== "" || !child.archived;
  }

  #live() {
    return this.#forest.subtree(this.#id).filter(isLive);
  }

  async #stop() {
    const live = this.#live();
    if (live.every((child) => child.id === this.#id) || (await mayStop("Stop this subtree?", live, "Stop them"))) {
      await call("POST", `children/${this.#id}/stop`);
    }
  }

  async #archive() {
    const archive = () => call("PUT", `children/${this.#id}/archived`, true);
    try {
      await archive();
    } catch (error) {
      if (!(error instanceof Refusal && error.code === "CONFLICT" && this.#live().length)) {
        throw error;
      }
      if (await mayStop("Stop this tree first?", this.#live(), "Stop and archive")) {
        await call("POST", `children/${this.#id}/stop`);
        await archive();
      }
    }
  }
}

/** @param {string} title @param {Child[]} children @param {string} action */
const mayStop = (title, children, action) =>
  agreed({ title, children, action, explanation: `${count(children.length, "child is", "children are")} still live. A continuable one, or a run, can be resumed afterwards.` });
