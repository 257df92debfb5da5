// What the three drafts of an ACP agent share: JSON-RPC, and a request to the model.
import { createInterface } from "node:readline";

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

export const update = (sessionId, change) => send({ method: "session/update", params: { sessionId, update: change } });

export const textOf = (prompt) => prompt.map((block) => block.text).join("\n");

export function serve(methods) {
  createInterface({ input: process.stdin }).on("line", async (line) => {
    const { id, method, params } = JSON.parse(line);
    let answer;
    try {
      answer = methods[method] ? { result: await methods[method](params) } : { error: { code: -32601, message: "Method not found" } };
    } catch (error) {
      answer = { error: { code: -32603, message: error.message } };
    }
    if (id !== undefined) {
      send({ id, ...answer });
    }
  }).on("close", () => process.exit());
}

export async function complete(body, signal) {
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST", signal,
    headers: { authorization: `Bearer ${process.env.OPENAI_API_KEY}` },
    body: JSON.stringify({ model: "draft", ...body }),
  });
  if (!response.ok) {
    throw new Error(await response.text());
  }
  return response;
}
