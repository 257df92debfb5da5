// Shows a failure beside the control that met it.

import { Refusal } from "./api.js";
import { fill, h } from "./dom.js";

export class Problem {
  node = h("div", { class: "problem", role: "alert" });

  /** @param {unknown} [error] nothing clears it */
  show(error) {
    // That code adds nothing to the words.
    const code = error instanceof Refusal && error.code !== "INVALID_REQUEST" && error.code;
    fill(this.node, code && h("code", {}, code), error instanceof Error && error.message);
    return this.node;
  }

  /** @param {() => Promise<unknown>} work */
  async attempt(work) {
    this.show();
    try {
      await work();
    } catch (error) {
      this.show(error);
    }
  }

  /**
   * Makes a button that does one piece of work at a time. It is not disabled meanwhile,
   * which would take the keyboard's focus away. It ignores a double click's second half,
   * which may land on a button that has taken the first one's place, as the next Approve does.
   * @param {string} label
   * @param {() => Promise<unknown>} work
   */
  button(label, work, attributes = {}) {
    const click = async (/** @type {MouseEvent} */ { detail: clicks }) => {
      if (!node.ariaBusy && clicks < 2) {
        node.ariaBusy = "true";
        await this.attempt(work);
        node.ariaBusy = null;
      }
    };
    /** @type {HTMLButtonElement} */
    const node = h("button", { type: "button", click, ...attributes }, label);
    return node;
  }
}
