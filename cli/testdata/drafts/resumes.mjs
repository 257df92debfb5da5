// The third draft also cancels and resumes. It ignores the session's MCP servers.
import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { turn } from "./loop.mjs";
import { serve, textOf } from "./wire.mjs";

const fileOf = (id) => `${process.env.HOME}/${id}.json`;
let session;
let running;

serve({
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { sessionCapabilities: { resume: {} } } }),
  "session/new": ({ cwd }) => {
    session = { id: randomUUID(), cwd, messages: [] };
    return { sessionId: session.id };
  },
  "session/resume": ({ sessionId }) => {
    session = JSON.parse(readFileSync(fileOf(sessionId)));
    return {};
  },
  "session/cancel": () => running?.abort(),
  "session/prompt": async ({ prompt }) => {
    const { signal } = (running = new AbortController());
    try {
      return await turn(session, textOf(prompt), signal);
    } catch (error) {
      if (signal.aborted) {
        return { stopReason: "cancelled" };
      }
      throw error;
    } finally {
      writeFileSync(fileOf(session.id), JSON.stringify(session));
    }
  },
});
