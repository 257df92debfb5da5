// Interrupt, stop and archive.

import { call, Refusal } from "./api.js";
import { h, icon } from "./dom.js";
import { isLive } from "./forest.js";
import { count, status } from "./format.js";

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
    const { interrupt, stop, archive, restore } = this.#buttons;
    interrupt.hidden = !child || !isLive(child);
    stop.hidden = !this.#live().length;
    archive.hidden = child?.parent !== "" || Boolean(child.archived);
    restore.hidden = child?.parent !== "" || !child.archived;
  }

  #live() {
    return this.#forest.subtree(this.#id).filter(isLive);
  }

  async #stop() {
    const live = this.#live();
    if (live.every((child) => child.id === this.#id) || (await agreed("Stop this subtree?", live, "Stop them"))) {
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
      if (await agreed("Stop this tree first?", this.#live(), "Stop and archive")) {
        await call("POST", `children/${this.#id}/stop`);
        await archive();
      }
    }
  }
}

/** Asks before live children are stopped. @param {string} title @param {Child[]} live @param {string} action @returns {Promise<boolean>} */
function agreed(title, live, action) {
  return new Promise((resolve) => {
    const close = () => {
      dialog.remove();
      resolve(dialog.returnValue === action);
    };
    /** @type {HTMLDialogElement} */
    const dialog = h("dialog", { close, "aria-label": title },
      h("h2", {}, title),
      h("p", "muted", `${count(live.length, "child is", "children are")} still live. A continuable one can be resumed afterwards.`),
      h("ul", {}, ...live.map((child) => h("li", {}, icon(status(child).icon), h("span", "title", child.label || child.id), h("span", "muted", child.provider)))),
      h("footer", {},
        h("button", { autofocus: true, click: () => dialog.close() }, "Cancel"),
        h("button", { class: "danger", click: () => dialog.close(action) }, action)));
    document.body.append(dialog);
    dialog.showModal();
  });
}
