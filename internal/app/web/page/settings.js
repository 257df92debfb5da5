// The limits in config.yaml, and what each provider can do.

import { call } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { Problem } from "./problem.js";

/** @import { Limit, ProviderStatus, Settings } from "./types.js" */

export function settingsPage() {
  const [limits, providers] = [h("div"), h("div")];
  /** @type {(node: HTMLElement, path: string, draw: (answer: any) => Node[]) => void} */
  const load = (node, path, draw) => {
    call("GET", path).then((answer) => fill(node, ...draw(answer)), (error) => fill(node, new Problem().show(error)));
  };
  load(limits, "settings", (/** @type {Settings} */ settings) => [
    h("p", "muted", "Saved in ", h("code", {}, settings.file), ". A change applies from the next delegation, in every process."),
    h("div", "card", ...settings.limits.map((limit) => limitForm(limit, settings.profile))),
  ]);
  load(providers, "providers", capabilityTable);
  return h("main", "scroller settings", h("div", "sheet", h("h2", {}, "Limits"), limits, h("h2", {}, "Providers"), providers));
}

/** @param {Limit} limit @param {string} profile */
function limitForm(limit, profile) {
  const { key } = limit;
  const problem = new Problem();
  const input = h("input", { id: key, type: "number", required: true, input: () => forget() });
  const state = h("small", { role: "status" });
  const override = h("p", "override");
  const saved = h("span");
  const forget = () => fill(saved);

  /** @param {Limit} now */
  const show = ({ written, value, bundle }) => {
    input.value = String(written ?? limit.default);
    restore.disabled = written === null;
    fill(state, saved, written === null ? "This is the default." : `The default is ${limit.default}.`);
    fill(override, bundle && `Under the profile ${profile} it is ${value} whatever is set here, because of ${bundle}.`);
  };
  /** @param {number | null} value */
  const write = async (value) => {
    forget();
    /** @type {Settings} */
    const settings = await call("PUT", `settings/${key}`, value);
    show(settings.limits.find((each) => each.key === key) ?? limit);
    fill(saved, "Saved. ");
  };
  const restore = problem.button("Restore default", () => write(null));
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    problem.attempt(() => write(input.valueAsNumber));
  };
  show(limit);
  return h("form", { class: "limit", "aria-label": `Set ${key}`, submit },
    h("div", {}, h("label", { for: key }, h("code", {}, key)), h("p", {}, limit.description), state),
    h("div", "controls", input, h("button", "primary", "Save"), restore),
    override, problem.node);
}

/** @param {ProviderStatus[]} all */
function capabilityTable(all) {
  const providers = all.toSorted((a, b) => Number(Boolean(a.unprobed)) - Number(Boolean(b.unprobed)));
  const flags = Object.keys(providers[0]?.capabilities ?? {}).filter((name) => name !== "permissions");
  const levels = new Set(providers.flatMap((provider) => provider.capabilities.permissions ?? []));
  /** @type {(name: string, has: (provider: ProviderStatus) => boolean | undefined) => HTMLElement} */
  const row = (name, has) => h("tr", {}, h("th", { scope: "row" }, name), ...providers.map((provider) => {
    const [word, sign] = has(provider) ? ["yes", icon("good")] : provider.unprobed && name !== "installed" ? ["not known", "?"] : ["no", "–"];
    return h("td", {}, h("span", { role: "img", "aria-label": word, title: word }, sign));
  }));
  const notes = providers.flatMap(({ name, detail, ready, unprobed, caveats }) => {
    const said = [detail, ready && unprobed && "It has yet to be asked what it can do: run dsh-gateway providers.", ...Object.values(caveats ?? {})].filter(Boolean);
    return said.length ? [h("dt", {}, name), h("dd", {}, ...said.map((sentence) => h("p", {}, sentence)))] : [];
  });
  return [
    h("p", "muted", "A request for anything that a provider does not declare is refused."),
    h("div", { class: "card capabilities", tabindex: 0 }, h("table", {},
      h("tr", {}, h("td"), ...providers.map(({ name }) => h("th", { scope: "col" }, name))),
      row("installed", (provider) => provider.ready),
      ...flags.map((flag) => row(flag, (provider) => provider.capabilities[flag])),
      ...[...levels].map((level) => row(`enforces ${level}`, (provider) => provider.capabilities.permissions?.includes(level))))),
    h("dl", {}, ...notes),
  ];
}
