// The first draft only answers: it has no tools, does not stream, and forgets each prompt.
import { complete, serve, textOf, update } from "./wire.mjs";

serve({
  initialize: () => ({ protocolVersion: 1, agentCapabilities: {} }),
  "session/new": () => ({ sessionId: "only" }),
  "session/prompt": async ({ sessionId, prompt }) => {
    const { choices } = await (await complete({ messages: [{ role: "user", content: textOf(prompt) }] })).json();
    update(sessionId, { sessionUpdate: "agent_message_chunk", content: { type: "text", text: choices[0].message.content ?? "" } });
    return { stopReason: "end_turn" };
  },
});
