// The box in which a person writes to a child.

import { fill, h, icon, redraw } from "./dom.js";
import { draftFor } from "./draft.js";
import { Problem } from "./problem.js";

/** @import { Detail } from "./types.js" */

const imageTypes = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** Why a child takes no message, by its mode. @type {Record<string, string>} */
const closed = {
  chat: "A chat takes messages only in the client that started it.",
  "one-shot": "A one-shot child takes no more messages. Fork it to go on from here.",
};

export class Composer {
  #draft;
  #onSend;
  #problem = new Problem();

  /** @type {HTMLTextAreaElement} */
  #text = h("textarea", {
    rows: 2, "aria-label": "Message",
    input: () => this.#draft.type(this.#text.value),
    // Cells of a spreadsheet come as text and as a picture, and the browser pastes the text.
    paste: (event) => this.#take(event, event.clipboardData.files, event.clipboardData.types.includes("text/plain")),
    keydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && (event.shiftKey ? this.#steer : this.#queue).click(),
  });
  #previews = h("div", "pictures");
  #picker = h("input", { type: "file", accept: imageTypes.join(), multiple: true, hidden: true, change: (event) => this.#take(event, event.target.files) });
  #attach = h("button", { class: "quiet", click: () => this.#picker.click() }, icon("image"), "Attach");
  #steer = h("button", { click: () => this.#send(true) }, "Steer");
  #queue = h("button", { class: "primary", title: "Give it a turn of its own (Ctrl+Enter)", click: () => this.#send(false) }, "Queue");
  #box = h("div", { class: "box", hidden: true, dragover: (event) => event.preventDefault(), drop: (event) => this.#take(event, event.dataTransfer.files) },
    this.#text, this.#previews, h("footer", {}, this.#attach, this.#picker, this.#steer, this.#queue));
  #sending = h("ul", { class: "sending", "aria-label": "Being sent" });
  #closed = h("p", "muted");
  node = h("div", { class: "composer", hidden: true }, this.#sending, this.#problem.node, this.#box, this.#closed);

  /** @param {string} id @param {() => void} onSend @param {AbortSignal} signal */
  constructor(id, onSend, signal) {
    this.#draft = draftFor(id);
    this.#onSend = onSend;
    this.#draft.addEventListener("change", () => this.#draw(), { signal });
    this.#draw();
  }

  /** @param {Detail} detail */
  apply({ mode, state, provider, capabilities }) {
    this.node.hidden = mode === "workflow";
    this.#box.hidden = mode !== "continuable";
    redraw(this.#closed, mode, () => [closed[mode]]);
    this.#text.placeholder = state === "settled" ? "Send a message to resume it" : "Queue a message, or steer the running turn";
    this.#steer.disabled = !capabilities.steer;
    this.#steer.title = capabilities.steer ? "Join the running turn (Ctrl+Shift+Enter)" : `${provider} cannot be steered`;
    this.#attach.disabled = !capabilities.images;
    this.#attach.title = capabilities.images ? "Attach images, or paste or drop them" : `${provider} takes no images`;
  }

  /** @param {Event} event @param {FileList} list */
  #take(event, list, withText = false) {
    const files = [...list];
    if (!files.length) {
      return;
    }
    if (!withText) {
      event.preventDefault();
    }
    const fit = this.#attach.disabled ? [] : files.filter((file) => imageTypes.includes(file.type));
    const unfit = files.filter((file) => !fit.includes(file));
    this.#draft.update({ images: [...this.#draft.images, ...fit], failure: unfit.length > 0 && this.#refusal(unfit) });
    this.#picker.value = "";
  }

  /** @param {File[]} files */
  #refusal(files) {
    const cause = this.#attach.disabled ? this.#attach.title : "only a PNG, JPEG, GIF or WebP picture can be";
    return new Error(`${files.map((file) => file.name).join(", ")} is not attached, as ${cause}. Put it in the workspace, and name it in your message.`);
  }

  #draw() {
    const { text, images, sending, failure } = this.#draft;
    if (this.#text.value !== text) {
      this.#text.value = text;
    }
    this.#problem.show(failure);
    fill(this.#sending, ...sending.map((letter) => h("li", { "aria-busy": "true" }, h("span", "tag", "sending"), h("span", "title", letter.text.slice(0, 500)))));
    fill(this.#previews, ...images.map((file) => this.#preview(file)));
  }

  /** @param {File} file */
  #preview(file) {
    const src = URL.createObjectURL(file);
    const release = () => URL.revokeObjectURL(src);
    const drop = (/** @type {unknown} */ failure) => this.#draft.update({ images: this.#draft.images.filter((other) => other !== file), failure });
    const error = () => {
      release();
      drop(this.#refusal([file]));
    };
    return h("span", {},
      h("img", { src, alt: file.name, load: release, error }),
      h("button", { "aria-label": `Remove ${file.name}`, click: () => drop(undefined) }, icon("close")));
  }

  /** @param {boolean} steer */
  #send(steer) {
    this.#draft.send(steer);
    this.#onSend();
    this.#text.focus();
  }
}
