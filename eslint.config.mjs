import js from "@eslint/js";
import globals from "globals";

const page = "internal/app/web/page/**";
const scripts = "internal/app/workflow/bundled/*.js";
const scriptGlobals = Object.fromEntries(["args", "agent", "gateway", "log", "phase"].map((name) => [name, "readonly"]));

// A workflow script is the body of an async function, with an export at its top.
const asFunction = {
  preprocess: (text) => [`export default async function () {${text.replace("export const meta", "this.meta")}\n}`],
  postprocess: (messages) => messages.flat(),
};

export default [
  { ignores: [".cache/"] },
  js.configs.recommended,
  { rules: { curly: "error", eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: [page], languageOptions: { globals: globals.nodeBuiltin } },
  { files: [page], languageOptions: { globals: globals.browser } },
  { files: [scripts], processor: asFunction, languageOptions: { globals: scriptGlobals } },
];
