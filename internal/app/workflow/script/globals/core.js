/** @import { Body, Core, Dialect, Host, Options } from "./types.js" */

/**
 * Starts a script with the globals of its dialect, and returns the function that takes each reply.
 * @param {Host} host
 * @param {Body} body
 * @param {(core: Core) => Dialect} makeDialect
 * @param {(core: Core) => object} makeGateway
 */
export default function (host, body, makeDialect, makeGateway) {
  const maxItems = 4096;
  const mistakes = ["WorkflowError", "ReferenceError", "TypeError", "SyntaxError", "RangeError"];
  const { parse, stringify } = JSON;
  /** @type {Map<number, (reply: Options) => void>} */
  const waiting = new Map();
  const listed = new WeakSet();
  let calls = 0;
  let spent = 0;
  let phase = "";

  /** @param {any} error */
  const placeOf = (error) => /^\s+at (?:[^(\n]* \()?([^<\s][^\n]*?:\d+)(?::\d+\(\d+\)\)?)?$/m.exec(
    String(error?.stack).split("\n").filter((line) => !line.includes("<gateway>")).join("\n"))?.[1] ?? "";

  /** @param {unknown} error */
  function showThrown(error) {
    try {
      return core.show(error);
    } catch { // JSON refuses a circle and a BigInt.
      return Object.prototype.toString.call(error);
    }
  }

  /** @type {Core} */
  const core = {
    setup: parse(host.setup),
    compile: host.compile,
    spent: () => spent,
    show: (value) => (typeof value === "object" && !(value instanceof Error) ? stringify(value) : String(value)),

    listed(error) {
      listed.add(error);
      return error;
    },

    blame() {
      const place = host.place();
      return (code, message) => Object.assign(new Error(message), { name: "WorkflowError", code, stack: `WorkflowError: ${message}\n\tat ${place}` });
    },

    call(work) {
      const id = ++calls;
      const error = core.blame();
      host.post(stringify({ ...work, id, phase: work.phase ?? phase }));
      return new Promise((resolve, reject) => {
        waiting.set(id, (reply) => (reply.error ? reject(core.listed(error(reply.error.code, reply.error.message))) : resolve(reply.value)));
      });
    },

    note(kind, text) {
      phase = kind === "phase" ? text : phase;
      host.post(stringify({ kind, text }));
    },

    async orNull(what, work) {
      try {
        return await work();
      } catch (error) {
        if (dialect.isFatal(error)) {
          throw error;
        }
        if (!listed.has(Object(error))) {
          const text = `${placeOf(error)}: ${showThrown(error)}`.replace(/^: /, "");
          host.post(stringify({ kind: "caught", label: what, phase, text, mistake: error instanceof Error && mistakes.includes(error.name) }));
        }
        return null;
      }
    },

    items(name, list) {
      if (!Array.isArray(list)) {
        throw core.blame()("INVALID_ARGUMENT", `${name}() takes an array`);
      }
      if (list.length > maxItems) {
        throw core.blame()("ITEM_CAP", `${name}() takes at most ${maxItems} items, and got ${list.length}`);
      }
      return list;
    },

    functions: (name, list) => core.items(name, list).map((item) => {
      if (typeof item !== "function") {
        throw core.blame()("INVALID_ARGUMENT", `${name}() takes functions, as in () => agent(prompt), and not what they return`);
      }
      return item;
    }),

    strangers(options, types) {
      if (typeof options !== "object" || options === null || Array.isArray(options)) {
        throw core.blame()("INVALID_ARGUMENT", "the options are one object");
      }
      const given = Object.entries(options).filter(([, value]) => value !== undefined && value !== null);
      for (const [name, value] of given) {
        if (Object.hasOwn(types, name) && !types[name].split(" or ").includes(typeof value)) {
          throw core.blame()("INVALID_ARGUMENT", `the option ${name} is of the type ${types[name]}, not ${typeof value}`);
        }
      }
      return given.map(([name]) => name).filter((name) => !Object.hasOwn(types, name));
    },
  };

  const dialect = makeDialect(core);
  /** @param {unknown[]} values */
  const print = (...values) => core.note("log", values.map(core.show).join(" "));
  Object.assign(globalThis, dialect.globals, {
    gateway: makeGateway(core),
    console: { log: print, info: print, warn: print, error: print, debug: print },
    /** @param {unknown} thunks */
    parallel: async (thunks) => Promise.all(core.functions("parallel", thunks).map((thunk, i) => core.orNull(`parallel[${i}]`, () => thunk()))),
  });

  body(dialect.args, dialect.workflow)()
    .then((result) => host.end(dialect.encode(result ?? null), "", ""))
    .catch((error) => host.end("", placeOf(error), showThrown(error)));

  /** @param {string} text */
  return (text) => {
    const reply = parse(text);
    spent += reply.tokens ?? 0;
    waiting.get(reply.id)?.(reply);
    waiting.delete(reply.id);
  };
}
