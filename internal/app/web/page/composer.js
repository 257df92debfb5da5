// The box in which a person writes to a child. A draft stays until the gateway has it.

import { call } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { Problem } from "./problem.js";

/** @import { Detail } from "./types.js" */

/** Drafts' images, by child. Their text is in sessionStorage, and so outlasts a reload. @type {Map<string, File[]>} */
const attached = new Map();

export class Composer {
  #id;
  #onSent;
  /** Lets a send be repeated after a lost answer. It changes with the draft, and is kept with it. @type {string} */
  #key = crypto.randomUUID();
  #problem = new Problem();

  #text = h("textarea", {
    rows: 2, "aria-label": "Message",
    input: () => this.#edited(),
    paste: (event) => this.#take(event, event.clipboardData.files),
    keydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && (event.shiftKey ? this.#steer : this.#queue).click(),
  });
  #previews = h("div", "pictures");
  #picker = h("input", {
    type: "file", accept: "image/png,image/jpeg,image/gif,image/webp", multiple: true, hidden: true,
    change: (event) => this.#take(event, event.target.files),
  });
  #attach = h("button", { class: "quiet", click: () => this.#picker.click() }, icon("image"), "Attach");
  #steer = this.#problem.button("Steer", () => this.#send(true));
  #queue = this.#problem.button("Queue", () => this.#send(false), { class: "primary", title: "Give it a turn of its own (Ctrl+Enter)" });
  #box = h("div", { class: "box", hidden: true, dragover: (event) => event.preventDefault(), drop: (event) => this.#take(event, event.dataTransfer.files) },
    this.#text, this.#previews, h("footer", {}, this.#attach, this.#picker, this.#steer, this.#queue));
  #closed = h("p", "muted");
  node = h("div", "composer", this.#problem.node, this.#box, this.#closed);

  /** @param {string} id @param {() => void} onSent */
  constructor(id, onSent) {
    this.#id = id;
    this.#onSent = onSent;
    const draft = sessionStorage.getItem(id);
    if (draft) {
      ({ text: this.#text.value, key: this.#key } = JSON.parse(draft));
    }
    this.#showImages();
  }

  /** @param {Detail} detail */
  apply({ mode, state, provider, capabilities }) {
    this.#box.hidden = mode !== "continuable";
    this.#closed.hidden = !this.#box.hidden;
    const advice = mode === "chat"
      ? "A chat takes messages only in the client that started it."
      : mode === "workflow" ? `This is the run of a workflow. To go on with it: dsh-gateway workflow resume ${this.#id}`
      : `A one-shot child takes no more messages. To go on from it: dsh-gateway start -p ${provider} --fork ${this.#id}`;
    if (this.#closed.textContent !== advice) {
      fill(this.#closed, advice);
    }
    this.#text.placeholder = state === "settled" ? "Send a message to resume it" : "Queue a message, or steer the running turn";
    this.#steer.disabled = !capabilities.steer;
    this.#steer.title = capabilities.steer ? "Join the running turn (Ctrl+Shift+Enter)" : `${provider} cannot be steered`;
    this.#attach.disabled = !capabilities.images;
    this.#attach.title = capabilities.images ? "Attach images, or paste or drop them" : `${provider} takes no images`;
  }

  get #images() {
    return attached.get(this.#id) ?? [];
  }

  /** @param {Event} event @param {FileList} files */
  #take(event, files) {
    if (files.length) {
      event.preventDefault();
      this.#setImages([...this.#images, ...files]);
      this.#picker.value = "";
    }
  }

  /** @param {File[]} images */
  #setImages(images) {
    attached.set(this.#id, images);
    this.#showImages();
    this.#edited();
  }

  #showImages() {
    const images = this.#images;
    fill(this.#previews, ...images.map((file) => {
      const src = URL.createObjectURL(file);
      const release = () => URL.revokeObjectURL(src);
      return h("span", {},
        h("img", { src, alt: file.name, load: release, error: release }),
        h("button", { "aria-label": `Remove ${file.name}`, click: () => this.#setImages(images.filter((other) => other !== file)) }, icon("close")));
    }));
  }

  #edited() {
    this.#key = crypto.randomUUID();
    sessionStorage.removeItem(this.#id);
    // Storage is small, and a longer draft still stays in the box.
    if (this.#text.value && this.#text.value.length < 100_000) {
      sessionStorage.setItem(this.#id, JSON.stringify({ text: this.#text.value, key: this.#key }));
    }
  }

  /** @param {boolean} steer */
  async #send(steer) {
    const [text, files, key] = [this.#text.value, this.#images, this.#key];
    if (text.trim() || files.length) {
      const images = await Promise.all(files.map(async (file) => ({ data: await base64(file) })));
      await call("POST", `children/${this.#id}/messages`, { text, images, steer, key });
      // A resume takes a while, and the person may have gone on typing.
      if (this.#text.value.startsWith(text)) {
        this.#text.value = this.#text.value.slice(text.length);
      }
      this.#setImages(this.#images.filter((file) => !files.includes(file)));
      this.#onSent();
    }
    this.#text.focus();
  }
}

/** @param {File} file @returns {Promise<string>} */
function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Attach it again.`));
    reader.readAsDataURL(file);
  });
}
