// Relays between the gateway, which speaks JSON-RPC lines on standard input and
// output, and one query of the Claude Agent SDK. It decides nothing.
// Usage: node sidecar.mjs PATH_OF_SDK

import module from "node:module";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { pathToFileURL } from "node:url";

/** @import * as SDK from "@anthropic-ai/claude-agent-sdk" */
/** @import { Transport } from "@modelcontextprotocol/sdk/shared/transport.js" */
/** @import { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js" */

/**
 * What the pinned SDK implements beyond its typings.
 * @typedef {object} Untyped
 * @property {(options: {cancelQueued: boolean}) => Promise<unknown>} interrupt
 * @property {() => Promise<object>} getSettings
 */

/**
 * @typedef {object} Start
 * @property {SDK.Options} options Its `env` is laid over this process's own.
 * @property {SDK.McpSdkServerConfig} [server] An MCP server to tunnel to the gateway.
 * @property {Partial<Record<SDK.HookEvent, SDK.HookJSONOutput>>} [hooks] The fixed answer to each hook.
 */

// Node.js 22.8 and later can keep the SDK's compiled code, if its directory is writable.
const { enableCompileCache } = /** @type {{enableCompileCache?: (dir: string) => unknown}} */ (module);
enableCompileCache?.(join(dirname(process.argv[2]), ".compile-cache"));

/** @type {SDK.Query & Untyped} */
let query;
/** @type {Transport | undefined} */
let tunnel;
const prompts = new PassThrough({ objectMode: true });

/** @type {Map<number, (result: SDK.PermissionResult) => void>} */
const questions = new Map();
let lastQuestion = 0;

/**
 * Resolves when the message is written, so that a slow gateway holds the SDK back.
 * @param {object} message
 */
function send(message) {
  return new Promise((resolve) => {
    process.stdout.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n", resolve);
  });
}

/** @param {unknown} error */
function describe(error) {
  return error instanceof Error ? error.message : String(error);
}

/** The latest call that a hook has seen, and where the shell then stood. */
let hooked = { call: "", cwd: "" };

/** @param {SDK.HookJSONOutput} answer @returns {SDK.HookCallback} */
const answering = (answer) => async ({ cwd }, call = "") => {
  hooked = { call, cwd };
  return answer;
};

/** @type {SDK.CanUseTool} */
function canUseTool(tool, input, details) {
  return new Promise((resolve) => {
    questions.set(++lastQuestion, resolve);
    void send({ id: lastQuestion, method: "permit", params: { ...details, tool, input, cwd: hooked.call === details.toolUseID ? hooked.cwd : "" } });
  });
}

/**
 * The SDK only ever calls `connect` on a server.
 * @type {Pick<SDK.McpSdkServerConfigWithInstance["instance"], "connect">}
 */
const gatewayServer = {
  async connect(transport) {
    tunnel = transport;
    transport.onmessage = (params) => void send({ method: "mcp", params });
    await transport.start();
  },
};

async function relayMessages() {
  try {
    for await (const params of query) {
      await send({ method: "message", params });
    }
    await send({ method: "drained" });
    process.exit(0);
  } catch (error) {
    await send({ method: "drained" });
    process.stderr.write(describe(error) + "\n", () => process.exit(1));
  }
}

const methods = {
  /** @param {Start} start */
  async start({ options, server, hooks = {} }) {
    /** @type {typeof SDK} */
    const sdk = await import(pathToFileURL(process.argv[2]).href);
    const instance = /** @type {SDK.McpSdkServerConfigWithInstance["instance"]} */ (gatewayServer);
    const started = sdk.query({
      prompt: prompts,
      options: {
        ...options,
        env: { ...process.env, ...options.env },
        canUseTool,
        mcpServers: { ...options.mcpServers, ...(server && { [server.name]: { ...server, instance } }) },
        hooks: Object.fromEntries(
          Object.entries(hooks).map(([event, answer]) => [event, [{ hooks: [answering(answer)] }]]),
        ),
      },
    });
    query = /** @type {SDK.Query & Untyped} */ (started);
    const { models, commands, claude_code_version: version } = await query.initializationResult();
    void relayMessages();
    return { ...(await query.getSettings()), models, commands, version };
  },
  /** @param {SDK.SDKUserMessage} message */
  prompt: (message) => prompts.write(message),
  interrupt: () => query.interrupt({ cancelQueued: true }),
  usage: () => query.usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET({ skipBehaviors: true }),
  /** @param {JSONRPCMessage} message */
  mcp: (message) => tunnel?.send(message),
  end: () => void prompts.end(),
};

/** @param {string} line */
async function receive(line) {
  const { id, method, params, result, error } = JSON.parse(line);
  if (method === undefined) {
    questions.get(id)?.(result ?? { behavior: "deny", message: error.message });
    questions.delete(id);
    return;
  }
  let reply;
  try {
    reply = { result: (await methods[/** @type {keyof typeof methods} */ (method)](params)) ?? null };
  } catch (failure) {
    reply = { error: { code: -32000, message: describe(failure) } };
  }
  if (id !== undefined) {
    await send({ id, ...reply });
  }
}

// Only process.exit makes the SDK end Claude Code. After any other end of this
// process, Claude Code would go on calling the model and running tools.
const exit = () => process.exit(0);
process.on("SIGTERM", exit);
process.stdout.on("error", exit);
createInterface({ input: process.stdin }).on("line", receive).on("close", exit);
