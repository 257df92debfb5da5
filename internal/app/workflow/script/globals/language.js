/** @import { Host } from "./types.js" */

/**
 * Mends the engine's built-in functions, before any script runs.
 * @param {Host} host
 */
export default function (host) {
  // The engine has no Intl, and would take the locale for a radix.
  Object.defineProperty(Number.prototype, "toLocaleString", {
    /** @this {number} */
    value() {
      return String(Number(this.toFixed(3))).replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
    },
  });

  Object.defineProperty(String.prototype, "localeCompare", {
    /** @type {(this: string, other: unknown, locale: unknown, options?: {numeric?: boolean, sensitivity?: string}) => number} */
    value(other, _locale, options) {
      return host.collate(String(this), String(other), Boolean(options?.numeric), options?.sensitivity ?? "");
    },
  });

  // These allocate all at once.
  for (const name of /** @type {const} */ (["repeat", "padStart", "padEnd"])) {
    const real = String.prototype[name];
    Object.defineProperty(String.prototype, name, {
      /** @type {(this: string, ...given: unknown[]) => string} */
      value(...given) {
        host.reserve(Number(given[0]) * (name === "repeat" ? String(this).length : 1));
        return Reflect.apply(real, this, given);
      },
    });
  }
  for (const name of Object.getOwnPropertyNames(globalThis).filter((each) => /^ArrayBuffer$|\d(Clamped)?Array$/.test(each))) {
    const real = Reflect.get(globalThis, name);
    const guarded = function (/** @type {unknown[]} */ ...given) {
      host.reserve(typeof given[0] === "number" ? given[0] : 0);
      return Reflect.construct(real, given, new.target);
    };
    guarded.prototype = real.prototype;
    Reflect.set(globalThis, name, Object.setPrototypeOf(guarded, real));
  }
}
