// The settings that a child runs under.

import { h } from "./dom.js";
import { cost, date, dotted, duration } from "./format.js";
import { linkTo } from "./route.js";

/** @import { Content } from "./dom.js" */
/** @import { Detail } from "./types.js" */

/** @param {Detail} detail */
export function facts(detail) {
  const { request, conversation, usage, worktree } = detail;
  const { allow, deny } = request.toolFilter ?? {};
  const code = (/** @type {string | undefined} */ text) => text && h("code", {}, text);
  const number = (/** @type {number | null | undefined} */ n) => n?.toLocaleString("en");
  return [
    ...group("Runtime", {
      Provider: detail.provider,
      Machine: detail.machine,
      Version: conversation?.runtime,
      Model: dotted(conversation?.model ?? request.model ?? "the runtime's default", request.modelProvider),
      Effort: conversation?.effort ?? request.effort,
      Fallback: request.fallback?.join(", "),
      "Reopen with": code(conversation?.reopen?.join(" ")),
    }),
    ...group("Bounds", {
      Permission: dotted(detail.permission, request.network && "with network"),
      "Requests beyond it": request.approvals === "ask" ? "you are asked" : detail.mode === "chat" ? "its client is asked" : "denied",
      "Also writes in": code(request.addDirs?.join(", ")),
      "Passed variables": code(request.passEnv?.join(", ")),
      "MCP servers": request.mcpServers?.join(", "),
      "Auto review": request.autoReview && "on",
      Tools: dotted(allow && `only ${allow.join(", ") || "none"}`, deny && `without ${deny.join(", ")}`) || "all",
      Depth: `${detail.depth}, of at most ${detail.maxDepth}`,
      "Time for a turn": request.timeoutNs ? duration(request.timeoutNs / 1e6) : "",
      "Token budget": number(request.budgetTokens),
      "Tokens in a response": number(request.maxOutputTokens),
    }),
    ...group("Task", {
      Mode: detail.mode,
      Created: date(detail.created),
      Workspace: code(worktree?.origin ?? detail.cwd),
      Worktree: code(worktree?.path),
      Setup: code(request.setup),
      Verify: code(request.verify),
      Agent: request.agent,
      "Forked from": request.fork && h("a", { href: linkTo(request.fork) }, request.fork),
      "Instruction files": request.noInstructions && "left out",
      Persona: request.persona && h("pre", {}, request.persona),
      "Answer's schema": request.outputSchema !== undefined && h("pre", {}, JSON.stringify(request.outputSchema, null, 2)),
      Fault: detail.diagnostic,
    }),
    ...group("Usage, without its children's", {
      "Input tokens": number(usage.inputTokens) ?? "not reported",
      "Of those, cached": number(usage.cachedInputTokens),
      "Output tokens": number(usage.outputTokens),
      Cost: cost(usage) || "not reported",
    }),
  ];
}

/** @param {string} title @param {Record<string, Content>} values */
function group(title, values) {
  const given = Object.entries(values).filter(([, value]) => value);
  return [h("h3", {}, title), h("dl", {}, ...given.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]))];
}
