// The form that starts a child, a fork of one, or a workflow. It offers what the provider declares.

import { call } from "./api.js";
import { emptyState, fill, h } from "./dom.js";
import { workspaceOf } from "./forest.js";
import { dotted } from "./format.js";
import { paced } from "./pace.js";
import { Problem } from "./problem.js";
import { go, linkTo } from "./route.js";

/** @import { Content } from "./dom.js" */
/** @import { Forest } from "./forest.js" */
/** @import { Choices, ProviderStatus } from "./types.js" */

/** @typedef {{isRun?: boolean, source?: string, forest: Forest, signal: AbortSignal}} Purpose source is the child to fork */

/** @param {Purpose} purpose */
export function startPage(purpose) {
  const { isRun = false, source, forest } = purpose;
  const kinds = [["", "One agent"], ["workflow", "A workflow"]].map(([kind, name]) => h("a", { href: linkTo("start", kind), "aria-current": String(Boolean(kind) === isRun) }, name));
  const body = h("div", {}, emptyState("Loading…"));
  call("GET", "providers").then((providers) => new StartForm(purpose, providers).showIn(body), (error) => fill(body, new Problem().show(error)));
  return h("main", "scroller", h("div", "sheet start",
    source
      ? h("header", {}, h("h1", {}, "Fork ", h("a", { href: linkTo(source) }, forest.children.get(source)?.label || source)),
        h("p", "muted", "The new child starts with the ended turns of this one, and with a copy of its worktree if it has one."))
      : h("nav", { class: "tabs", "aria-label": "What to start" }, ...kinds),
    body));
}

/** @param {string} name @param {HTMLElement} control @param {...Content} more */
const field = (name, control, ...more) => h("div", "field", h("label", {}, h("span", {}, name), control), ...more);

/** @param {string} name @param {string} words */
const choice = (name, words) => h("label", "choice", h("input", { type: "checkbox", name }), words);

/** Keeps what is chosen, if that is still offered. @param {HTMLSelectElement} select @param {[string, string][]} options values and their names */
function offer(select, options, wanted = select.value) {
  fill(select, ...options.map(([value, name]) => h("option", { value, selected: value === wanted }, name)));
}

class StartForm {
  #purpose;
  #providers;
  /** What was entered before, which outlasts a reload and a look elsewhere. @type {Record<string, string>} */
  #saved;
  #storageKey;
  /** Lets a start be repeated after a lost answer. It changes with the form. */
  #key;
  /** @type {Choices | undefined} */
  #choices;
  #lookAround = paced(() => this.#loadChoices(), 300);

  #problem = new Problem();
  #dirProblem = new Problem();
  #dir = h("input", { name: "dir", list: "workspaces", spellcheck: "false", input: () => this.#lookAround() });
  #workflow = h("select", { name: "workflow", required: true });
  #about = h("small");
  #provider = h("select", { name: "provider" });
  #note = h("small");
  #probe = this.#problem.button("Ask it what it can do", () => this.#probeProvider());
  #agent = h("select", { name: "agent" });
  #permission = h("select", { name: "permission" });
  #prompt = h("textarea", { name: "prompt", rows: 4 });
  #start = this.#problem.button("Start", () => this.#submit(), { class: "primary", title: "Ctrl+Enter" });
  /** The fields that depend on the provider or the permission. */
  #optional = {
    persona: field("Agent", this.#agent),
    model: field("Model", h("input", { name: "model", placeholder: "the runtime's default", spellcheck: "false" })),
    effort: field("Effort", h("input", { name: "effort", placeholder: "such as low or high", spellcheck: "false" })),
    network: choice("network", "Let its commands reach the network"),
  };

  /** @param {Purpose} purpose @param {ProviderStatus[]} providers */
  constructor(purpose, providers) {
    const { isRun, source, forest } = (this.#purpose = purpose);
    this.#providers = providers;
    this.#storageKey = `start ${source ?? Boolean(isRun)}`;
    this.#saved = JSON.parse(sessionStorage.getItem(this.#storageKey) ?? "{}");
    this.#key = this.#saved.key ?? crypto.randomUUID();
    this.#prompt.required = !isRun;
    const recent = [...new Set(forest.below("").reverse().map(workspaceOf))].slice(0, 20);
    const { persona, model, effort, network } = this.#optional;
    /** @type {HTMLFormElement} */
    this.node = h("form", {
      "aria-label": "Start", input: () => this.#edited(), submit: (event) => event.preventDefault(),
      keydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && this.#start.click(),
    },
    isRun && field("Workflow", this.#workflow, this.#about),
    field(isRun ? "Its args" : "Task", this.#prompt, isRun && choice("json", "These are JSON, and not one text")),
    !source && field("Workspace", this.#dir, h("datalist", { id: "workspaces" }, ...recent.map((value) => h("option", { value }))), this.#dirProblem.node),
    h("div", "fields", field("Provider", this.#provider, this.#note, this.#probe), field("Permission", this.#permission), persona, model, effort),
    h("div", "choices", choice("worktree", "Work in a worktree, so that I can read the change before I apply it"), network, choice("ask", "Ask me if it wants to go beyond its permission")),
    field("Verify command", h("input", { name: "verify", placeholder: "the project's own, if it has one", spellcheck: "false" }), h("small", {}, "It checks each completed turn, and a failure goes back to the agent.")),
    this.#problem.node, h("footer", {}, this.#start));
  }

  /** @param {HTMLElement} parent */
  async showIn(parent) {
    const { source, forest, isRun } = this.#purpose;
    const from = forest.children.get(source ?? "");
    const able = this.#providers.filter(({ capabilities, unprobed }) => (source ? capabilities.fork || unprobed : !capabilities.inheritsParentContext));
    const first = able.find(({ name, ready }) => ready && name !== from?.provider)?.name;
    offer(this.#provider, able.map(({ name, ready }) => [name, ready ? name : `${name} (not ready)`]), this.#saved.provider ?? first);
    this.#dir.value = from ? workspaceOf(from) : this.#saved.dir ?? "";
    await this.#lookAround();
    this.#dir.value ||= this.#choices?.dir ?? "";
    fill(parent, this.node);
    for (const control of this.node.querySelectorAll("input, textarea, select")) {
      const { name, type } = /** @type {HTMLInputElement} */ (control);
      if (name in this.#saved) {
        Object.assign(control, type === "checkbox" ? { checked: true } : { value: this.#saved[name] });
      }
    }
    if (from?.origin) {
      Object.assign(this.node.worktree, { checked: true, disabled: true });
    }
    this.#adapt();
    (isRun ? this.#workflow : this.#prompt).focus();
  }

  async #loadChoices() {
    await this.#dirProblem.attempt(async () => {
      /** @type {Choices} */
      const { agents, workflows } = (this.#choices = await call("GET", `choices?${new URLSearchParams({ dir: this.#dir.value })}`));
      offer(this.#agent, [["", "none"], ...agents.map((name) => /** @type {[string, string]} */ ([name, name]))]);
      offer(this.#workflow, workflows.map(({ name }) => [name, name]));
    });
    this.#adapt();
  }

  async #probeProvider() {
    this.#providers = await call("POST", `providers/${encodeURIComponent(this.#provider.value)}/probe`);
    this.#adapt();
  }

  /** Shows only what can be asked of the chosen provider. */
  #adapt() {
    const provider = this.#providers.find(({ name }) => name === this.#provider.value);
    const levels = provider?.capabilities.permissions ?? [];
    if ([...this.#permission.options].map(({ value }) => value).join() !== levels.join() || !this.#permission.length) {
      offer(this.#permission, levels.length ? levels.map((level) => [level, level]) : [["", provider?.unprobed ? "its narrowest" : "the agent's own; none is enforced"]]);
    }
    for (const [name, node] of Object.entries(this.#optional)) {
      node.hidden = name === "network" ? this.#permission.value !== "workspace-write" : !provider?.capabilities[name];
      node.querySelectorAll("input, select").forEach((control) => Object.assign(control, { disabled: node.hidden }));
    }
    fill(this.#note, provider?.detail);
    this.#probe.hidden = !provider?.unprobed;
    const script = this.#choices?.workflows.find(({ name }) => name === this.#workflow.value);
    fill(this.#about, script && dotted(script.problem ?? script.description, script.origin));
  }

  /** @returns {Record<string, string>} */
  get #values() {
    return Object.fromEntries([...new FormData(this.node)].map(([name, value]) => [name, String(value)]));
  }

  #edited() {
    this.#adapt();
    this.#key = crypto.randomUUID();
    this.#save(this.#values);
  }

  /** @param {Record<string, string>} values */
  #save(values) {
    const text = JSON.stringify({ ...values, key: this.#key });
    sessionStorage.setItem(this.#storageKey, text.length < 100_000 ? text : "{}");
  }

  async #submit() {
    if (!this.node.reportValidity()) {
      return;
    }
    const { isRun, source, signal } = this.#purpose;
    const values = this.#values;
    const { prompt, json, workflow, worktree, network, ask, ...named } = values;
    const options = { ...named, worktree: Boolean(worktree), network: Boolean(network), approvals: ask && "ask", key: `page/${this.#key}` };
    this.#save(values);
    const { id } = await (isRun
      ? call("POST", "runs", { ...options, workflow, args: json ? parsed(prompt) : prompt || undefined })
      : call("POST", "children", { ...options, prompt, fork: source }));
    this.#key = crypto.randomUUID();
    this.#save({ ...values, prompt: "" });
    if (!signal.aborted) {
      go(id);
    }
  }
}

/** @param {string} json */
function parsed(json) {
  try {
    return JSON.parse(json);
  } catch (error) {
    throw new Error(`The args are not JSON (${/** @type {Error} */ (error).message}). Correct them, or send them as one text.`);
  }
}
