// A dsh plugin that holds one session for the gateway. It sends the SDK
// protocol's notifications and adds what that protocol lacks: options, resume,
// fork, steer, cancel, approvals, commands and tools. Every decision is the gateway's.

import { serveCommands } from "./commands.mjs";
import { readSeed } from "./seed.mjs";

/** @import { Peer } from "./peer.mjs" */
/** @import { Fork } from "./seed.mjs" */
/** @import { Agent, Context, Execution, Message, Route, Session } from "./types.mjs" */

/**
 * @typedef {object} Open
 * @property {string} sessionId
 * @property {boolean} resume
 * @property {Fork | null} fork
 * @property {string} cwd
 * @property {string} permission
 * @property {Route} route
 * @property {string} instructions
 * @property {string[]} deny
 * @property {{name: string, description: string, parameters: object}[]} tools
 */

/** @typedef {{messageId: string, text: string, images: {data: string, mediaType: string}[] | null}} Input */
/** @typedef {{oldStart: number, oldLines: number, newStart: number, newLines: number, lines: string[]}} Hunk */
/** @typedef {{structuredPatch: (...args: unknown[]) => {hunks: Hunk[]} | undefined}} Differ */

/**
 * @param {Peer} peer
 * @param {Differ} differ
 */
export function gatewayPlugin(peer, differ) {
  return {
    name: "dsh-gateway",
    inject: ["agents", "agentDefaultModel", "attachments", "commands", "fs", "jobs", "llm", "sessions", "skills", "systemPrompt", "tools"],
    /** @param {Context} ctx */
    apply(ctx) {
      serveModels(ctx, peer);
      serveSession(ctx, peer);
      superviseTools(ctx, peer, differ);
    },
  };
}

/**
 * @param {Context} ctx
 * @param {Peer} peer
 */
function serveModels(ctx, peer) {
  peer.handle({
    "model/default": () => ctx.agentDefaultModel.currentSelection(),
    "model/describe": (/** @type {Route} */ { provider, model }) => ctx.llm.resolveModelInfo(provider, model),
    async "model/list"(/** @type {Route} */ { provider }) {
      const models = await ctx.llm.listModels(provider);
      return Promise.all(models.map(({ id }) => ctx.llm.resolveModelInfo(provider, id)));
    },
  });
}

/**
 * @param {Context} ctx
 * @param {Peer} peer
 */
function serveSession(ctx, peer) {
  /** @type {Agent} */
  let agent;
  /** The message that began the running turn, and those steered into it. */
  let turn = { id: "", steers: /** @type {string[]} */ ([]) };

  ctx.on("session/event", (/** @type {Session} */ session, event) => peer.notify("session.event", { sessionId: session.id, event }));
  ctx.on("agent/status", async (change) => {
    if (change.agent !== agent || change.status !== "idle") {
      return;
    }
    // The gateway delivers again what the turn did not take in.
    turn.steers.forEach((id) => agent.inbox.remove(id));
    turn = { id: "", steers: [] };
    try {
      await ctx.sessions.flush(agent.session);
    } finally {
      peer.notify("session.status", { sessionId: agent.session.id, status: "idle" });
    }
  });

  peer.handle({
    async "session/open"(/** @type {Open} */ open) {
      const options = { agentOptions: open.route, setup: (/** @type {Context} */ scope) => equip(scope, peer, open) };
      ({ agent } = await (open.resume
        ? ctx.agents.resume({ ...options, resumeSessionId: open.sessionId })
        : ctx.agents.create({ ...options, sessionId: open.sessionId, ...(await beginning(open)) })));
      // A saved session remembers its queue and its permission.
      agent.inbox.clear();
      agent.session.append("sandbox/mode", { mode: open.permission });
      serveCommands(ctx, peer, agent);
    },
    async "session/prompt"(/** @type {Input} */ input) {
      agent.followup(await userMessage(ctx, input));
      turn.id = input.messageId;
    },
    async "session/steer"(/** @type {Input & {turnId: string}} */ input) {
      const message = await userMessage(ctx, input);
      if (turn.id !== input.turnId) {
        throw new Error("the turn has ended");
      }
      turn.steers.push(message.id);
      agent.steer(message);
    },
    "session/cancel"() {
      turn.id = ""; // A steer would now start a turn of its own.
      agent.cancel({ kind: "user" });
      ctx.jobs.list(agent).forEach(({ id }) => ctx.jobs.kill(id, agent));
    },
  });
}

/**
 * What a new session starts with.
 * @param {Open} open
 */
async function beginning({ cwd, fork }) {
  if (!fork) {
    return { meta: { cwd } };
  }
  const seed = await readSeed(fork);
  return { seed, meta: { cwd, parentSession: fork.sessionId, seedLength: seed.length } };
}

/**
 * @param {Context} ctx
 * @param {Input} input
 * @returns {Promise<Message>}
 */
async function userMessage(ctx, { messageId, text, images }) {
  const decoded = (images ?? []).map(({ data, mediaType }) => ({ data: Buffer.from(data, "base64"), mediaType }));
  const pictures = (await ctx.attachments.saveImages(decoded)).map((attachment) => ({ type: "image", attachment }));
  return { id: messageId, role: "user", source: { kind: "user" }, content: [{ type: "text", text }, ...pictures] };
}

/**
 * Gives the session's agent its instructions, effort and tools.
 * @param {Context} scope
 * @param {Peer} peer
 * @param {Open} open
 */
function equip(scope, peer, { instructions, route, deny, tools }) {
  // A section is a template, but a variable's value is not.
  scope.systemPrompt.variable("gateway_instructions", () => instructions);
  scope.systemPrompt.section({ name: "deployment:persona", order: 0, text: "{{gateway_instructions}}" });
  scope.on("agent/request", async (_, next) => {
    const request = { ...(await next()) };
    delete request.reasoningEffort; // It may be the saved session's.
    return { ...request, ...route };
  });
  const loaded = scope.tools.schemas().map(({ name }) => name);
  scope.tools.restrict({ deny: deny.filter((name) => loaded.includes(name)) });
  for (const tool of tools) {
    scope.tools.register({
      ...tool,
      output: { schema: { type: "string" }, render: (/** @type {unknown} */ _, /** @type {string} */ text) => [{ type: "text", text }] },
      isConcurrencySafe: () => true,
      async execute(/** @type {unknown} */ _, /** @type {Execution} */ execution) {
        const { text, isError, endsTurn } = await peer.request("tool/run", nameCall(execution));
        if (isError) {
          throw new Error(text);
        }
        if (endsTurn) {
          execution.concludeTurn();
        }
        return text;
      },
    });
  }
}

/**
 * The gateway knows the rest from the call's event.
 * @param {{agent: Agent, callId: string}} call
 */
const nameCall = ({ agent, callId }) => ({ sessionId: agent.session.id, callId });

/**
 * Lets the gateway rule on the calls of every agent, and shows it their edits.
 * @param {Context} ctx
 * @param {Peer} peer
 * @param {Differ} differ
 */
function superviseTools(ctx, peer, differ) {
  ctx.on("tools/pre-execute", async (/** @type {Execution} */ execution, next) => {
    const path = execution.arguments?.file_path;
    const { cwd } = execution.agent.session.header;
    // To an MCP server's tool, the argument need not be a path here.
    const target = typeof path === "string" ? await ctx.fs.resolve(path, { cwd }).catch(() => undefined) : undefined;
    const { denial } = await peer.request("tool/admit", { ...nameCall(execution), target: target?.targetKey });
    return denial ? { kind: "deny", reason: denial } : next();
  });
  // dsh runs its search outside the sandbox.
  ctx.on("tools/execute", async (/** @type {Execution} */ execution, next) => {
    const result = await next();
    if (execution.name !== "grep" || result.isError) {
      return result;
    }
    /** @type {{path: string}[]} */
    const matches = result.value.matches;
    const { barred } = await peer.request("tool/sift", { ...nameCall(execution), paths: [...new Set(matches.map(({ path }) => path))] });
    return barred.length === 0 ? result : { isError: false, value: { matches: matches.filter(({ path }) => !barred.includes(path)) } };
  });
  ctx.on("approval/request", async (request) => {
    const { allowed } = await peer.request("tool/approve", { ...nameCall(request), reason: request.reason });
    return allowed ? "allowed-once" : "rejected";
  });
  ctx.on("tools/result", (/** @type {Execution} */ execution, { value }) => {
    if (typeof value?.after === "string") {
      const patch = differ.structuredPatch("", "", value.before ?? "", value.after, "", "", { context: 3, timeout: 1000 });
      peer.notify("tool.changed", { ...nameCall(execution), path: value.path, hunks: patch?.hunks });
    }
  });
}
