import { createInterface } from "node:readline";

/** @typedef {Record<string, (params: any) => unknown>} Methods */

/** JSON-RPC with the gateway, one message a line. */
export class Peer {
  /** @type {Methods} */
  #methods = {};
  /** @type {Map<number, {resolve: (result: any) => void, reject: (error: unknown) => void}>} */
  #pending = new Map();
  #lastId = 0;
  #output;

  /**
   * @param {NodeJS.ReadableStream} input
   * @param {NodeJS.WritableStream} output
   * @param {() => void} onClose
   */
  constructor(input, output, onClose) {
    this.#output = output;
    createInterface({ input })
      .on("line", (line) => this.#receive(JSON.parse(line)))
      .on("close", onClose);
  }

  /** @param {Methods} methods */
  handle(methods) {
    Object.assign(this.#methods, methods);
  }

  /**
   * @param {string} method
   * @param {object} params
   */
  notify(method, params) {
    this.#send({ method, params });
  }

  /**
   * @param {string} method
   * @param {object} params
   * @returns {Promise<any>}
   */
  request(method, params) {
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      this.#pending.set(id, { resolve, reject });
      this.#send({ id, method, params });
    });
  }

  /** @param {{id: number, method?: string, params?: unknown, result?: unknown, error?: {message: string}}} message */
  async #receive({ id, method, params, result, error }) {
    if (method === undefined) {
      const waiting = this.#pending.get(id);
      this.#pending.delete(id);
      return error ? waiting?.reject(new Error(error.message)) : waiting?.resolve(result);
    }
    try {
      this.#send({ id, result: (await this.#methods[method](params)) ?? {} });
    } catch (thrown) {
      this.#send({ id, error: { code: -32603, message: thrown instanceof Error ? thrown.message : String(thrown) } });
    }
  }

  /** @param {object} message */
  #send(message) {
    this.#output.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
  }
}
