// Keeps repeated work from crowding the page and the gateway.

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Returns a function that asks for work, and resolves when a run that began after that has
 * ended. Runs take turns, and each is followed by a rest of three times its length.
 * @param {() => Promise<unknown>} work
 * @param {number} restMs the shortest rest
 */
export function paced(work, restMs) {
  /** @type {Promise<unknown>} */
  let rested = Promise.resolve();
  /** @type {Promise<unknown> | undefined} */
  let next;
  return () => (next ??= rested.then(() => {
    const began = performance.now();
    const rest = () => sleep(Math.max(restMs, Math.min(10_000, 3 * (performance.now() - began))));
    const done = work();
    [next, rested] = [undefined, done.then(rest, rest)];
    return done;
  }));
}
