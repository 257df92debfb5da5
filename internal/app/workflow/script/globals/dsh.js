/** @import { Core, Dialect, Options } from "./types.js" */

/**
 * dsh's dialect. It is strict about arguments, and no misuse passes for a failed agent.
 * @param {Core} core
 * @returns {Dialect}
 */
export default function (core) {
  const options = { label: "string", phase: "string", schema: "object", provider: "string", model: "string", backend: "string" };
  const keywords = ["type", "oneOf", "properties", "required", "additionalProperties", "items", "enum", "const", "description", "title", "default", "examples"];

  /**
   * Returns the path of the first thing in value that JSON would lose, or "".
   * @param {any} value
   * @param {string} path
   * @returns {string}
   */
  function notJSON(value, path) {
    if (value === null || typeof value !== "object") {
      return value === null || ["string", "boolean"].includes(typeof value) || Number.isFinite(value) ? "" : path;
    }
    if (!Array.isArray(value) && ![Object.prototype, null].includes(Object.getPrototypeOf(value))) {
      return path;
    }
    const keys = Array.isArray(value) ? [...value.keys()] : Object.keys(value);
    return keys.reduce((/** @type {string} */ found, key) => found || notJSON(value[key], `${path}.${key}`), "");
  }

  /**
   * Says what in a schema is beyond dsh's subset, or returns "".
   * @param {any} schema
   * @returns {string}
   */
  function beyondSubset(schema) {
    const stranger = Object.keys(schema ?? {}).find((key) => !keywords.includes(key));
    if (stranger !== undefined) {
      return `the keyword ${stranger}`;
    }
    if (Array.isArray(schema?.type) || (schema?.enum && !schema.type)) {
      return "a list of types, or an enum without one";
    }
    return [...Object.values(schema?.properties ?? {}), ...(schema?.oneOf ?? []), ...(schema?.items ? [schema.items] : [])].map(beyondSubset).find(Boolean) ?? "";
  }

  /**
   * @param {unknown} value
   * @param {string} what
   * @returns {string}
   */
  function text(value, what) {
    if (typeof value !== "string" || (value === "" && what !== "log")) {
      throw core.blame()("INVALID_ARGUMENT", `${what}() takes a string that is not empty`);
    }
    return value;
  }

  /**
   * @param {unknown} prompt
   * @param {Options} given
   */
  async function agent(prompt, given = {}) {
    const error = core.blame();
    text(prompt, "agent");
    const lost = notJSON(given, "options");
    if (lost) {
      throw error("INVALID_ARGUMENT", `${lost} is not JSON; leave it out`);
    }
    const [stranger] = core.strangers(given, options);
    if (stranger !== undefined) {
      throw error("UNSUPPORTED_OPTION", `agent() has no option ${stranger} in dsh's dialect; it takes ${Object.keys(options).join(", ")}, and gateway.agent() takes more`);
    }
    const beyond = beyondSubset(given.schema);
    if (beyond) {
      throw error("UNSUPPORTED_SCHEMA", `a schema in dsh's dialect cannot have ${beyond}; gateway.agent() takes any`);
    }
    const child = await core.call({ ...given, kind: "agent", text: prompt });
    return child.ok ? child.value : null;
  }

  /**
   * @param {unknown} items
   * @param {unknown[]} given
   */
  async function pipeline(items, ...given) {
    const stages = core.functions("pipeline", given);
    if (stages.length === 0) {
      throw core.blame()("INVALID_ARGUMENT", "pipeline() takes at least one stage");
    }
    return Promise.all(core.items("pipeline", items).map((item, i) => core.orNull(`pipeline[${i}]`, async () => {
      let previous = item;
      for (const stage of stages) {
        previous = await stage(previous, item, i);
      }
      return previous;
    })));
  }

  return {
    args: core.setup.args,
    globals: {
      agent,
      pipeline,
      phase: (/** @type {unknown} */ title) => core.note("phase", text(title, "phase")),
      log: (/** @type {unknown} */ line) => core.note("log", text(line, "log")),
    },
    isFatal: (error) => error instanceof Error && error.name === "WorkflowError",
    encode(result) {
      const json = JSON.stringify(result); // It refuses a circle.
      const lost = notJSON(result, "result");
      if (lost) {
        throw core.blame()("RESULT_UNSERIALIZABLE", `${lost} is not JSON, and dsh's dialect returns nothing else`);
      }
      return json;
    },
  };
}
