// The latest pass of a workflow's run: its phases, its steps and its log.

import { call } from "./api.js";
import { h, icon, isAtEnd, reconcile, redraw } from "./dom.js";
import { turnResult } from "./entry.js";
import { isLive } from "./forest.js";
import { clock, count, dotted, revealed, spending, total } from "./format.js";
import { paced } from "./pace.js";
import { Problem } from "./problem.js";
import { linkTo } from "./route.js";

/** @import { Icon } from "./dom.js" */
/** @import { Forest } from "./forest.js" */
/** @import { ChildUpdate, Detail, Event, Step } from "./types.js" */

const maxLogLines = 500;

/** In the order of a phase's bar. @type {Record<string, Icon>} */
const signs = { completed: "good", reused: "reused", failed: "bad", "cut short": "cut", running: "running", queued: "idle", "not started": "idle" };

/** What a state means once the run is over. @type {Record<string, string>} */
const leftOver = { running: "cut short", queued: "not started" };

export class Steps {
  /** The number of the last event that it has had. */
  last = 0;
  #id;
  #forest;
  /** @type {Detail | undefined} */
  #detail;
  /** By phase, and then by number. @type {Map<string, Map<number, Step>>} */
  #phases = new Map();
  /** @type {Event[]} */
  #lines = [];
  #redraw = paced(async () => this.#draw(), 100);

  #problem = new Problem();
  #summary = h("span", "title");
  #rerunCut = h("input", { type: "checkbox" });
  #rerun = h("label", { class: "choice", title: "A step that was cut short while it could write may have done a part of its work" }, this.#rerunCut, "Run cut writers again");
  #resume = h("div", "controls", this.#rerun, this.#problem.button("Resume", () => this.#goOn(), { class: "primary", title: "Go on, and reuse the agents that have finished" }));
  #outcome = h("div");
  #sections = h("div", "phases");
  #log = h("ol", { class: "log", "aria-label": "Log", tabindex: 0 });
  node = h("div", { class: "scroller run", tabindex: 0, role: "region", "aria-label": "Steps" },
    h("div", "sheet", h("div", "changes-summary", this.#summary, this.#resume), this.#problem.node, this.#outcome, this.#log, this.#sections));

  /** @param {string} id @param {Forest} forest @param {AbortSignal} signal */
  constructor(id, forest, signal) {
    this.#id = id;
    this.#forest = forest;
    forest.addEventListener("change", this.#redraw, { signal });
  }

  /** @param {ChildUpdate} update */
  apply({ detail, events, whole }) {
    this.#detail = detail;
    if (whole) {
      [this.#phases, this.#lines] = [new Map(), []];
    }
    for (const event of events ?? []) {
      const { step } = event;
      if (step) {
        this.#phases.set(step.phase ?? "", (this.#phases.get(step.phase ?? "") ?? new Map()).set(step.number, step));
      } else if (["notice", "progress", "approval"].includes(event.type)) {
        this.#lines.push(event);
      }
      this.last = event.seq;
    }
    this.#lines = this.#lines.slice(-maxLogLines);
    this.#redraw();
  }

  async #goOn() {
    await call("POST", `runs/${this.#id}/resume`, { rerunCut: this.#rerunCut.checked });
    this.#rerunCut.checked = false;
  }

  #draw() {
    if (!this.#detail) {
      return;
    }
    const { result, permission } = this.#detail;
    const live = isLive(this.#detail);
    const spent = spending(total(this.#forest.subtree(this.#id).map((child) => child.usage)));
    const summary = dotted(count([...this.#phases.values()].reduce((sum, steps) => sum + steps.size, 0), "step"), spent && `${spent}${live ? " so far" : ""}`);
    redraw(this.#summary, summary, () => [summary]);
    this.#resume.hidden = live;
    this.#rerun.hidden = permission === "read-only";
    redraw(this.#outcome, !live && result, () => (live || !result ? [] : [
      turnResult(result),
      ...(result.failures ?? []).filter((step) => !step.id).map((step) => h("p", "notice tone-bad", dotted(step.label, step.diagnostic))),
      result.output && h("pre", "returned", typeof result.result === "object" ? JSON.stringify(result.result, null, 2) : result.output),
    ]));
    this.#drawLog();
    reconcile(this.#sections, [...this.#phases], {
      key: ([name]) => name,
      version: () => Symbol(),
      create: ([name]) => h("details", { class: "fold phase", open: true },
        h("summary", {}, icon("chevron"), h("strong", {}, name || "Steps"), h("span", "tally")), h("ol", "fold-body steps")),
      draw: (node, [, steps]) => this.#drawPhase(node, [...steps.values()].map((step) => (live ? step : { ...step, state: leftOver[step.state] ?? step.state }))),
    });
  }

  #drawLog() {
    const log = this.#log;
    const atEnd = isAtEnd(log);
    log.hidden = !this.#lines.length;
    reconcile(log, this.#lines, {
      key: (event) => event.seq,
      version: () => 0,
      create: ({ time, text = "", approval }) =>
        h("li", {}, h("time", { datetime: time }, clock(time)), revealed(approval ? `Answered ${approval.allowed ? "yes" : "no"}: ${approval.action}` : text)),
    });
    if (atEnd) {
      log.scrollTop = log.scrollHeight;
    }
  }

  /** @param {HTMLElement} node @param {Step[]} steps */
  #drawPhase(node, steps) {
    const tally = Object.keys(signs).map((state) => ({ state, n: steps.filter((step) => step.state === state).length })).filter(({ n }) => n);
    redraw(/** @type {HTMLElement} */ (node.querySelector(".tally")), tally, () => [
      h("small", "title", tally.map(({ state, n }) => `${n.toLocaleString("en")} ${state}`).join(", ")),
      h("span", "bar", ...tally.map(({ state, n }) => {
        const part = h("i", `tone-${signs[state]}`);
        part.style.flexGrow = String(n);
        return part;
      })),
    ]);
    const rows = steps.map((step) => {
      const child = this.#forest.children.get(step.child ?? "");
      const atWork = step.state === "running" && child && isLive(child) ? child : undefined;
      return { step, asks: Boolean(atWork?.questions), about: dotted(step.provider, child?.machine, child && spending(child.usage), atWork?.activity) };
    });
    reconcile(node.children[1], rows, {
      key: ({ step }) => step.number,
      version: ({ step, asks, about }) => [step.state, step.label, step.child, step.diagnostic, asks, about].join(),
      create: () => h("li"),
      draw: (row, { step, asks, about }) => {
        const [sign, state] = asks ? /** @type {const} */ (["asking", "needs approval"]) : [signs[step.state] ?? "idle", step.state];
        row.replaceChildren(icon(sign),
          h(step.child ? "a" : "span", { class: "title", href: step.child && linkTo(step.child) }, step.label || step.kind),
          h("small", "title", about), h("span", `step-state tone-${sign}`, state), step.diagnostic ? h("p", "notice", step.diagnostic) : "");
      },
    });
  }
}
