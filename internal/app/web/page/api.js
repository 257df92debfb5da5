// Talks to the server.

/** The gateway's own account of why it did not do something. */
export class Refusal extends Error {
  /** @param {{code: string, message: string}} fault */
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function call(method, path, body) {
  const response = await fetch(`api/${path}`, { method, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The gateway cannot be reached. Is dsh-gateway ui still running?");
  });
  if (response.headers.get("Content-Type") !== "application/json") {
    throw new Error(await response.text());
  }
  const answer = await response.json();
  if (!response.ok) {
    throw new Refusal(answer.error);
  }
  return answer;
}

/** The server speaks every three seconds, if only to send null. */
const silenceMs = 10_000;

/**
 * Reads a stream until it closes, falls silent or is aborted.
 * @param {string} path
 * @param {(update: any) => void} hear
 * @param {AbortSignal} [signal]
 * @returns {Promise<Refusal | undefined>} why the server ended it, if it said
 */
export function listen(path, hear, signal) {
  return new Promise((resolve) => {
    const socket = new WebSocket(new URL(`api/${path}`, location.href).href.replace("http", "ws"));
    /** @param {Refusal} [refusal] */
    const end = (refusal) => {
      clearTimeout(watchdog);
      signal?.removeEventListener("abort", leave);
      socket.onmessage = null;
      socket.close();
      resolve(refusal);
    };
    const leave = () => end();
    let watchdog = setTimeout(leave, silenceMs);
    signal?.addEventListener("abort", leave);
    socket.onclose = leave;
    socket.onmessage = ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(leave, silenceMs);
      const update = JSON.parse(data);
      return update?.error ? end(new Refusal(update.error)) : hear(update);
    };
  });
}
