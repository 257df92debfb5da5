/** @import { Core, Options } from "./types.js" */

/**
 * The global gateway, which is the same in both dialects. The declarations for script authors describe it.
 * @param {Core} core
 */
export default function (core) {
  const named = { label: "string", phase: "string" };
  const placed = { ...named, backend: "string", model: "string", effort: "string" };

  /**
   * @param {Options} work
   * @param {Options} options
   * @param {Record<string, string>} types
   */
  async function step(work, options = {}, types = named) {
    const [stranger] = core.strangers(options, types);
    if (stranger !== undefined) {
      throw core.blame()("UNSUPPORTED_OPTION", `gateway.${work.kind}() has no option ${stranger}; it takes ${Object.keys(types).join(", ")}`);
    }
    if ("text" in work && (typeof work.text !== "string" || work.text.trim() === "")) {
      throw core.blame()("INVALID_ARGUMENT", `gateway.${work.kind}() takes a string that is not empty`);
    }
    const child = work.child?.id ?? work.child;
    if ("child" in work && (typeof child !== "string" || child === "")) {
      throw core.blame()("INVALID_ARGUMENT", `gateway.${work.kind}() takes what gateway.agent() gave, if that has an id`);
    }
    if (options.verify === true) {
      throw core.blame()("INVALID_ARGUMENT", "verify is a command, or false for no check");
    }
    const { focus, schema, verify } = options;
    return core.call({ ...options, text: focus, ...work, child, schema: schema ?? undefined, verify: verify === false ? "" : verify });
  }

  /** @typedef {(first: unknown, options?: Options) => Promise<unknown>} Step */
  return Object.freeze({
    defaults: Object.freeze(core.setup.defaults),
    /** @type {Step} */
    agent: (text, options) => step({ kind: "agent", text, continuable: options?.continuable ?? true }, options, {
      ...placed, schema: "object", agentType: "string", permission: "string", worktree: "boolean", verify: "string or boolean", continuable: "boolean",
    }),
    /** @type {(child: unknown, text: unknown, options?: Options) => Promise<unknown>} */
    send: (child, text, options) => step({ kind: "send", child, text }, options, { ...named, schema: "object" }),
    /** @type {Step} */
    review: (child, options) => step({ kind: "review", child }, options, { ...placed, focus: "string" }),
    /** @type {Step} */
    diff: (child, options) => step({ kind: "diff", child }, options),
    /** @type {Step} */
    apply: (child, options) => step({ kind: "apply", child }, options),
    /** @type {Step} */
    exec: (text, options = {}) => step({ kind: "exec", text, ...("in" in options ? { child: options.in } : {}) }, { ...options, in: undefined }),
    /** @type {Step} */
    ask: (text, options) => step({ kind: "ask", text }, options),
  });
}
