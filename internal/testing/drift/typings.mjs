// Prints, as a JSON Schema, the types that the TypeScript module on standard input
// exports. The module is compiled as if it lay in the directory that is the argument.

import { readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

/** @import * as TS from "typescript" */

/** @type {typeof TS} */
const ts = createRequire(join(process.cwd(), "any.js"))("typescript"); // An import would first scan it for names.

/** Generic types can grow without end. Nothing is declared below this depth. */
const maxDepth = 7;

const installation = realpathSync(process.argv[1]);
const entry = join(installation, "drift.mts");
const text = readFileSync(0, "utf8");
/** @type {TS.CompilerOptions} */
const options = {
  module: ts.ModuleKind.ESNext,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  lib: ["lib.es2022.d.ts"],
  types: [],
  allowJs: true,
  paths: { "@anthropic-ai/sdk/*": ["*/index.d.mts", "*"].map((file) => join(process.cwd(), "node_modules/@anthropic-ai/sdk", file)) },
};
const host = ts.createCompilerHost(options);
/** @param {string} name */
host.readFile = (name) => (name === entry ? text : ts.sys.readFile(name));
/**
 * Packages in a directory further up, such as the linters, must make no difference.
 * @param {string} name
 */
host.fileExists = (name) =>
  (!name.includes("node_modules") || [installation, process.cwd()].some((dir) => name.startsWith(dir))) && ts.sys.fileExists(name);
host.jsDocParsingMode = ts.JSDocParsingMode.ParseForTypeInfo;
const program = ts.createProgram([entry], options, host);
const checker = program.getTypeChecker();
const source = /** @type {TS.SourceFile} */ (program.getSourceFile(entry));
const problems = ts.getPreEmitDiagnostics(program, source).filter(({ file }) => file === source);
if (problems.length > 0) {
  throw new Error(ts.formatDiagnostics(problems, host));
}

/** @type {Map<TS.Type, {id: number, depth: number}>} */
const found = new Map();

/**
 * @param {TS.Type} type
 * @param {number} depth
 * @returns {object}
 */
function schemaOf(type, depth) {
  type = checker.getBaseConstraintOfType(type) ?? type;
  type = checker.getAwaitedType(type) ?? type;
  if (type.isStringLiteral()) {
    return { const: type.value };
  }
  if (type.isUnion()) {
    return { anyOf: type.types.map((variant) => schemaOf(variant, depth)) };
  }
  if (type.flags & (ts.TypeFlags.Unknown | ts.TypeFlags.NonPrimitive | ts.TypeFlags.TypeParameter)) {
    return {};
  }
  // This takes in `any`, which is also what an import that is gone turns into.
  if (depth > maxDepth || !(type.flags & ts.TypeFlags.StructuredType) || checker.isTypeAssignableTo(type, checker.getStringType())) {
    return { type: "string" };
  }
  const known = found.get(type) ?? { id: found.size, depth };
  found.set(type, known);
  return { $ref: `#/$defs/${known.id}` };
}

/**
 * @param {TS.Type} type
 * @param {number} depth
 */
function define(type, depth) {
  const element = type.getNumberIndexType();
  if (element && checker.isArrayLikeType(type)) {
    return { items: schemaOf(element, depth) };
  }
  if (type.symbol?.declarations?.some((at) => ts.isInterfaceDeclaration(at) && program.isSourceFileDefaultLibrary(at.getSourceFile()))) {
    return { type: "object" }; // JavaScript's own types do not drift.
  }
  /** @param {TS.Symbol} symbol */
  const below = (symbol) => schemaOf(checker.getTypeOfSymbol(symbol), depth + 1);
  const signatures = type.getCallSignatures().map((signature) => ({
    properties: Object.fromEntries([
      ...signature.parameters.map((parameter, i) => [`(${i})`, below(parameter)]),
      ["()", schemaOf(signature.getReturnType(), depth + 1)],
    ]),
  }));
  const fields = type.getProperties().filter(({ valueDeclaration: at }) => !at || !(ts.getCombinedModifierFlags(at) & ts.ModifierFlags.Private));
  const rest = type.getStringIndexType();
  return {
    type: "object",
    anyOf: signatures,
    properties: Object.fromEntries(fields.map((field) => [field.name, below(field)])),
    additionalProperties: rest && schemaOf(rest, depth + 1),
  };
}

const exported = checker.getExportsOfModule(/** @type {TS.Symbol} */ (checker.getSymbolAtLocation(source)));
const properties = Object.fromEntries(exported.map((symbol) => [symbol.name, schemaOf(checker.getDeclaredTypeOfSymbol(symbol), 0)]));
/** @type {Record<number, object>} */
const $defs = {};
for (const [type, { id, depth }] of found) {
  $defs[id] = define(type, depth); // This adds to found, so the search is breadth first.
}
process.stdout.write(JSON.stringify({ properties, $defs }));
