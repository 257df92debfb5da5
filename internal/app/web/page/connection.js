// Keeps the page's streams open, and knows whether what it shows is still current.

import { listen } from "./api.js";
import { fill, h } from "./dom.js";
import { clock } from "./format.js";
import { sleep } from "./pace.js";

/** @import { Refusal } from "./api.js" */

const retryMs = 1000;
/** After this long without the server, the page waits to be asked. */
const patienceMs = 60_000;

let heardAt = Date.now();
/** Set while the server is lost. @type {PromiseWithResolvers<void> | undefined} */
let outage;

/** Returns the time, which stands still while the server is lost. */
export const now = () => (outage ? heardAt : Date.now());

/** Waits until the server answers. */
export const connected = async () => outage?.promise;

export const banner = h("div", { class: "problem outage", role: "alert" });

/** Holds the stream of the tree, by which the server counts as there or lost. @param {(update: any) => void} apply */
export async function watchTree(apply) {
  const hear = (/** @type {unknown} */ update) => {
    heardAt = Date.now();
    if (outage) {
      outage.resolve();
      outage = undefined;
      document.body.classList.remove("stale");
      fill(banner);
    }
    if (update) {
      apply(update);
    }
  };
  for (let asked = 0; ; ) {
    const refusal = await listen("tree", hear);
    outage ??= Promise.withResolvers();
    document.body.classList.add("stale");
    say(refusal?.message ?? "The connection is lost, and the page is trying again.");
    if (await isOfAnEarlierRun()) {
      say("dsh-gateway ui has been started again. Open the new link that it printed.");
      return;
    }
    if (Date.now() - Math.max(heardAt, asked) < patienceMs) {
      await sleep(retryMs);
      continue;
    }
    await new Promise((click) => {
      say("dsh-gateway ui does not answer. If it has ended, run it and open its new link.", h("button", { click }, "Try again"));
      addEventListener("focus", click, { once: true });
    });
    asked = Date.now();
  }
}

/** @param {string} cause @param {Node} [control] */
function say(cause, control) {
  const words = `${cause} This is the last known state, as of ${clock(heardAt)}. Children go on.`;
  if (banner.textContent !== words) {
    fill(banner, h("span", {}, words), control);
  }
}

/** A WebSocket does not say why it was refused. */
async function isOfAnEarlierRun() {
  const answer = await fetch("icon.svg", { signal: AbortSignal.timeout(retryMs) }).catch(() => undefined);
  return answer?.status === 401;
}

/**
 * Keeps another stream open, until signal ends it or the server refuses it for good.
 * @param {() => string} path asked for at each connection, so that it can say where to go on
 * @param {{update: (update: any) => void, refused: (refusal: Refusal) => void, signal: AbortSignal}} reader
 */
export async function subscribe(path, { update, refused, signal }) {
  while (!signal.aborted) {
    const refusal = await listen(path(), (news) => news && update(news), signal);
    if (refusal) {
      refused(refusal);
      if (refusal.code !== "GATEWAY_FAILED") {
        return;
      }
    }
    await sleep(retryMs);
    await connected();
  }
}
