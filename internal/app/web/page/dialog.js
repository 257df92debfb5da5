// Asks before something that cannot be taken back.

import { h, icon } from "./dom.js";
import { status } from "./format.js";

/** @import { Child } from "./types.js" */

/**
 * @param {{title: string, explanation: string, children: Child[], action: string}} question
 * @returns {Promise<boolean>}
 */
export function agreed({ title, explanation, children, action }) {
  return new Promise((resolve) => {
    const close = () => {
      dialog.remove();
      resolve(dialog.returnValue === action);
    };
    /** @type {HTMLDialogElement} */
    const dialog = h("dialog", { close, "aria-label": title },
      h("h2", {}, title),
      h("p", "muted", explanation),
      h("ul", {}, ...children.map((child) => h("li", {}, icon(status(child).icon), h("span", "title", child.label || child.id), h("span", "muted", child.provider)))),
      h("footer", {},
        h("button", { autofocus: true, click: () => dialog.close() }, "Cancel"),
        h("button", { class: "danger", click: () => dialog.close(action) }, action)));
    document.body.append(dialog);
    dialog.showModal();
  });
}
