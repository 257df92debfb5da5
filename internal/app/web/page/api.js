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

const retryMs = 1000;

/**
 * Keeps a stream open until signal ends it.
 * @param {() => string} path asked for at each connection, so that it can say where to go on
 * @param {{update: (update: any) => void, lost: (refusal?: Refusal) => void, signal?: AbortSignal}} reader
 */
export function subscribe(path, reader) {
  if (reader.signal?.aborted) {
    return;
  }
  const socket = new WebSocket(new URL(`api/${path()}`, location.href).href.replace("http", "ws"));
  const close = () => socket.close();
  /** @type {Refusal | undefined} */
  let refusal;
  reader.signal?.addEventListener("abort", close);
  socket.onmessage = ({ data }) => {
    const update = JSON.parse(data);
    if (update.error) {
      refusal = new Refusal(update.error);
    } else {
      reader.update(update);
    }
  };
  socket.onclose = () => {
    reader.signal?.removeEventListener("abort", close);
    reader.lost(refusal);
    if (refusal?.code !== "NOT_FOUND") {
      setTimeout(subscribe, retryMs, path, reader);
    }
  };
}
