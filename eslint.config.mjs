import js from "@eslint/js";
import globals from "globals";

const page = "internal/app/web/page/**";

export default [
  { ignores: [".cache/"] },
  js.configs.recommended,
  { rules: { curly: "error", eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: [page], languageOptions: { globals: globals.nodeBuiltin } },
  { files: [page], languageOptions: { globals: globals.browser } },
];
