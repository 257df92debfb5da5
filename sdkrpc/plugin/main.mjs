// Boots dsh with the gateway's plugin. dsh's own launcher would write a profile
// into the user's home and read the workspace's .env, so this calls the library
// under it. The node_modules beside this file is a link to the pinned dsh.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Peer } from "./peer.mjs";
import { gatewayPlugin } from "./plugin.mjs";

/** @import { Context, Patch } from "./types.mjs" */

/**
 * @typedef {object} Boot
 * @property {Patch[]} patches Changes to dsh's base bundle.
 * @property {string[]} userRows The rows that the user's own patch file may change.
 * @property {string[]} hidden Variables that no command may see.
 * @property {Sandbox} sandbox
 */

/**
 * @typedef {object} Sandbox
 * @property {Record<string, string[]>} prefixes What to run a command with, by mode.
 * @property {string} denial The words of a command that the sandbox stopped.
 * @property {string} failure The words of a sandbox that could not start.
 */

/**
 * dsh's packages are not there to be type-checked against.
 * @param {string} name
 */
const dsh = (name) => import(`@deepseek-ai/dsh-${name}`);
/** @param {string} name */
const pathOf = (name) => fileURLToPath(import.meta.resolve(name));

/** @type {Context | undefined} */
let root;
const peer = new Peer(process.stdin, process.stdout, quit);
process.on("SIGTERM", quit);
peer.handle({ boot });

async function quit() {
  await root?.fiber.dispose();
  process.exit(0);
}

/** @param {Boot} params */
async function boot({ patches, userRows, hidden, sandbox }) {
  const [app, { resolveDshHome }] = await Promise.all([dsh("app-boot"), dsh("home-paths")]);
  const shell = await shellPlugin(sandbox, Object.fromEntries(Object.entries(process.env).filter(([name]) => !hidden.includes(name))));
  const environment = app.loadLayeredEnv("dsh", import.meta.dirname);
  for (const name of hidden) {
    delete process.env[name]; // dsh reads its login from the snapshot above.
  }
  /** @type {Patch[]} */
  const users = app.loadOptionalPatches("dsh", join(resolveDshHome(), "cordis.patch.yml")) ?? [];
  const layers = [
    ...app.loadOverlayPatches("dsh", pathOf("@deepseek-ai/dsh-base/cordis.patch.yml")),
    ...users.filter((patch) => userRows.includes(patch.id ?? "") && !patch.insert),
    ...patches,
  ];
  /** @type {Context} */
  const booted = await app.boot("dsh", pathOf("./cordis.yml"), layers, (/** @type {Context} */ ctx) => {
    root = ctx;
    ctx.provide("launchEnvironment", environment);
    ctx.plugin(shell, { timeoutMs: 60_000 });
  });
  await booted.plugin(gatewayPlugin(peer, await import(pathOf("diff"))));
  return { version: JSON.parse(readFileSync(pathOf("@deepseek-ai/dsh/package.json"), "utf8")).version };
}

/**
 * dsh's shell with the gateway's sandbox and environment. Its own sandbox leaves
 * the network open, and it drops variables that the user passed on purpose.
 * @param {Sandbox} sandbox
 * @param {NodeJS.ProcessEnv} env
 */
async function shellPlugin(sandbox, env) {
  const { SandboxBashExecutor } = await dsh("bash-sandbox");
  return class extends SandboxBashExecutor {
    /** @param {{env?: NodeJS.ProcessEnv}} request */
    resolve(request) {
      // dsh sets these so that no command waits for a terminal.
      const batch = { NO_COLOR: "1", TERM: "dumb", PAGER: "cat", GIT_PAGER: "cat" };
      return super.resolve({ ...request, env: { ...env, ...batch, ...request.env } });
    }

    /**
     * @param {string} command
     * @param {{mode: string}} policy
     */
    confine(command, { mode }) {
      return {
        argv: [...sandbox.prefixes[mode], "bash", "-c", command],
        enforcement: "full",
        denialSignatures: [sandbox.denial],
        runnerFailureRules: [{ fatalSignatures: [sandbox.failure] }],
      };
    }
  };
}
