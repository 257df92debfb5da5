// What a person has written to one child, from the first key to the gateway's receipt. A
// draft outlives its pane, and its text outlives a reload.

import { call, Refusal } from "./api.js";

/** @typedef {{text: string, key: string, images: File[]}} Letter A key lets a send be repeated. */

/** Storage is small, and a longer draft still stays in the box. */
const maxStored = 100_000;

/** @type {Map<string, Draft>} */
const drafts = new Map();

/** @param {string} id */
export function draftFor(id) {
  const draft = drafts.get(id) ?? new Draft(id);
  drafts.set(id, draft);
  return draft;
}

/** Sends "change" when anything but typing has changed it. */
class Draft extends EventTarget {
  text = "";
  /** @type {File[]} */
  images = [];
  /** Those that have left the box, and have no receipt yet. @type {Letter[]} */
  sending = [];
  /** Why the last send or attachment failed. @type {unknown} */
  failure;
  /** Those that are back in the box, although the gateway may have them. @type {Letter[]} */
  #unsure = [];
  #queue = Promise.resolve();
  #id;

  /** @param {string} id */
  constructor(id) {
    super();
    this.#id = id;
    const stored = JSON.parse(sessionStorage.getItem(id) ?? "{}");
    this.text = stored.text ?? "";
    this.#unsure = stored.unsure ?? [];
  }

  /** @param {string} text */
  type(text) {
    this.text = text;
    this.#store();
  }

  /** @param {{images?: File[], failure?: unknown}} change */
  update(change) {
    Object.assign(this, change);
    this.#store();
    this.dispatchEvent(new Event("change"));
  }

  /** Empties the box at once, so that what is typed next is another message. @param {boolean} steer */
  send(steer) {
    const letters = [];
    // What may have arrived goes again by itself, under its old key.
    for (const earlier of this.#unsure.splice(0)) {
      const rest = this.text.trimStart();
      if (rest.startsWith(earlier.text.trim()) && earlier.images.every((file) => this.images.includes(file))) {
        letters.push(earlier);
        [this.text, this.images] = [rest.slice(earlier.text.trim().length).trimStart(), this.images.filter((file) => !earlier.images.includes(file))];
      }
    }
    if (this.text.trim() || this.images.length) {
      letters.push({ text: this.text, images: this.images, key: crypto.randomUUID() });
    }
    this.text = "";
    this.sending.push(...letters);
    this.update({ images: [], failure: undefined });
    for (const letter of letters) {
      this.#queue = this.#queue.then(() => this.#post(letter, steer));
    }
  }

  /** @param {Letter} letter @param {boolean} steer */
  async #post(letter, steer) {
    if (this.sending[0] !== letter) {
      return;
    }
    try {
      const images = await Promise.all(letter.images.map(async (file) => ({ data: await base64(file) })));
      await call("POST", `children/${this.#id}/messages`, { text: letter.text, images, steer, key: letter.key });
      this.sending.shift();
      this.update({});
    } catch (failure) {
      // Those behind it come back too, so that none overtakes it.
      const back = this.sending.splice(0);
      this.#unsure = failure instanceof Refusal ? [] : back;
      this.text = textOf([...back, this]);
      this.update({ images: [...back, this].flatMap((each) => each.images), failure });
    }
  }

  #store() {
    const text = textOf([...this.sending, this]);
    const unsure = [...this.sending, ...this.#unsure].filter((letter) => letter.text.trim()).map((letter) => ({ ...letter, images: [] }));
    sessionStorage.removeItem(this.#id);
    if (text && text.length + textOf(unsure).length < maxStored) {
      sessionStorage.setItem(this.#id, JSON.stringify({ text, unsure }));
    }
  }
}

/** @param {{text: string}[]} parts */
const textOf = (parts) => parts.map((part) => part.text).filter(Boolean).join("\n\n");

/** @param {File} file @returns {Promise<string>} */
function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Attach it again.`));
    reader.readAsDataURL(file);
  });
}
