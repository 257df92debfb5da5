/** @import { Core, Dialect, Options } from "./types.js" */

/**
 * Claude Code's dialect. It is lenient about arguments, and has nothing that differs between two runs.
 * @param {Core} core
 * @returns {Dialect}
 */
export default function (core) {
  const options = { label: "string", phase: "string", schema: "object", model: "string", effort: "string", agentType: "string", isolation: "string", backend: "string" };
  const total = core.setup.defaults.budget ?? null;
  const budget = Object.freeze({ total, spent: core.spent, remaining: () => Math.max(0, (total ?? Infinity) - core.spent()) });
  const ignored = new Set();
  const timers = new Set();
  let lastTimer = 0;

  /** @param {string} what */
  const absent = (what) => function () {
    throw new Error(`${what} is not available in Claude Code's dialect, as a resume must take the same course; pass such values in args`);
  };
  const clock = absent("the time of day");
  const realDate = Date;
  /** @param {unknown[]} given */
  function fixedDate(...given) {
    return new.target && given.length > 0 ? Reflect.construct(realDate, given, new.target) : clock();
  }
  Object.assign(fixedDate, { prototype: Object.assign(Date.prototype, { constructor: fixedDate }), now: clock, parse: Date.parse, UTC: Date.UTC });
  Object.assign(Math, { random: absent("Math.random()") });
  const noCode = function () {
    throw new EvalError("Claude Code's dialect makes no code from strings");
  };
  noCode.prototype = Function.prototype;
  for (const sample of [() => {}, async () => {}, function* () {}]) {
    Object.defineProperty(Object.getPrototypeOf(sample), "constructor", { value: noCode });
  }

  /**
   * @param {unknown} prompt
   * @param {Options} [given]
   */
  async function agent(prompt, given) {
    const error = core.blame();
    const { label, phase, schema, model, effort, agentType, isolation, backend } = given ?? {};
    for (const name of core.strangers({ ...given, label: null, phase: null }, options).filter((each) => !ignored.has(each))) {
      ignored.add(name);
      core.note("log", `agent() ignores the option ${name}, as Claude Code does. gateway.agent() takes more options.`);
    }
    if (isolation && isolation !== "worktree") {
      throw error("INVALID_ARGUMENT", `the only isolation is "worktree"`);
    }
    if (budget.remaining() === 0) {
      throw error("BUDGET_EXCEEDED", `the run has spent its budget of ${total} tokens`);
    }
    const child = await core.call({
      kind: "agent", text: String(prompt).trim() === "" ? "(The script gave no prompt.)" : core.show(prompt),
      label: label?.toString(), phase: phase?.toString(), schema: schema ?? undefined, model, effort, agentType, backend, worktree: Boolean(isolation),
    });
    if (child.failure === "schema" || (child.failure === "empty" && schema)) {
      throw core.listed(error("SCHEMA", `agent ${child.id} gave no answer that matches its schema`));
    }
    return child.ok ? child.value : child.failure === "empty" ? "" : null;
  }

  /**
   * @param {unknown} items
   * @param {unknown[]} given
   */
  async function pipeline(items, ...given) {
    const stages = core.functions("pipeline", given);
    return Promise.all(core.items("pipeline", items).map((item, i) => core.orNull(`pipeline[${i}]`, async () => {
      let previous = item;
      for (const stage of stages) {
        previous = previous === null ? null : await stage(previous, item, i);
      }
      return previous;
    })));
  }

  /**
   * @param {any} which a name, or an object with a scriptPath
   * @param {unknown} args
   */
  async function workflow(which, args) {
    const source = await core.call({ kind: "load", text: String(which?.scriptPath ?? which), isPath: typeof which !== "string" });
    return core.compile(source.name, source.text)(args, async () => {
      throw core.blame()("NESTING", "a nested workflow cannot call workflow()");
    })();
  }

  /** @param {unknown} given */
  function unwrap(given) {
    try {
      return typeof given === "string" && /^\s*[[{]/.test(given) ? JSON.parse(given) : given;
    } catch {
      return given;
    }
  }

  return {
    args: unwrap(core.setup.args),
    workflow,
    globals: {
      agent,
      pipeline,
      budget,
      phase: (/** @type {unknown} */ title) => core.note("phase", core.show(title)),
      log: (/** @type {unknown} */ line) => core.note("log", core.show(line)),
      /** @type {(callback: Function, delay: unknown, ...rest: unknown[]) => number} */
      setTimeout(callback, delay, ...rest) {
        const id = ++lastTimer;
        timers.add(id);
        core.call({ kind: "sleep", delayMs: Math.max(0, Number(delay) | 0) }).then(() => timers.delete(id) && core.orNull("setTimeout", () => callback(...rest)));
        return id;
      },
      clearTimeout: (/** @type {unknown} */ id) => void timers.delete(id),
      Date: fixedDate,
      eval: noCode,
      Function: noCode,
    },
    isFatal: () => false,
    encode: (result) => JSON.stringify(result) ?? "null",
  };
}
