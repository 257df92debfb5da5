// What the server sends. The Go types of the same names in packages seam and web say what each field means.

/**
 * @typedef {{inputTokens: number | null, cachedInputTokens: number | null, outputTokens: number | null, costUSD: number | null}} Usage
 *
 * @typedef {object} Child
 * @property {string} id
 * @property {string} parent
 * @property {string} [host]
 * @property {number} depth
 * @property {string} provider
 * @property {string} mode
 * @property {string} label
 * @property {"running" | "waiting" | "settled"} state
 * @property {boolean} [unreachable]
 * @property {string} stopReason
 * @property {string} [failure]
 * @property {string} [key]
 * @property {string} cwd
 * @property {string} [machine]
 * @property {string} [origin]
 * @property {string} created
 * @property {string} updated
 * @property {number} durationMs
 * @property {Usage} usage
 * @property {string} [activity]
 * @property {string} [diagnostic]
 * @property {number} [questions]
 * @property {boolean} [archived]
 *
 * @typedef {{tool: string, action: string, reason?: string, directory?: string, diff?: string, allowed?: boolean}} Approval
 * @typedef {Approval & {id: string, deadline: string}} Question
 * @typedef {{permissions: string[] | null} & Record<string, boolean>} Capabilities
 * @typedef {{command: string, passed: boolean, attempts: number, exitCode: number, output: string}} Verification
 * @typedef {{id: string, number: number, kind: string, state: string, label?: string, phase?: string, provider?: string, child?: string, diagnostic?: string}} Step
 *
 * @typedef {{
 *   stopReason: string, output: string, verification?: Verification, failure?: string, diagnostic?: string, structured?: unknown, usage: Usage, durationMs: number,
 *   result?: unknown, agents?: {failed: number}, failures?: Step[],
 * }} Result
 *
 * @typedef {object} Request
 * @property {string} [model]
 * @property {string} [modelProvider]
 * @property {string} [effort]
 * @property {number} [maxOutputTokens]
 * @property {boolean} [network]
 * @property {{allow?: string[], deny?: string[]}} [toolFilter]
 * @property {string} [approvals]
 * @property {boolean} [autoReview]
 * @property {string} [persona]
 * @property {boolean} [noInstructions]
 * @property {{properties?: Record<string, unknown>}} [outputSchema]
 * @property {string} [setup]
 * @property {string} [verify]
 * @property {string} [agent]
 * @property {string[]} [addDirs]
 * @property {string[]} [passEnv]
 * @property {string[]} [mcpServers]
 * @property {string} [fork]
 * @property {string[]} [fallback]
 * @property {number} [budgetTokens]
 * @property {number} [timeoutNs]
 *
 * @typedef {Child & {
 *   request: Request, permission: string, maxDepth: number, capabilities: Capabilities, pending?: Question[], result: Result | null,
 *   conversation?: {model?: string, effort?: string, runtime?: string, reopen?: string[]},
 *   worktree?: {path: string, origin: string},
 * }} Detail
 *
 * @typedef {{path: string, hunks: string}} Diff
 * @typedef {{name?: string, title?: string, input?: unknown, diffs?: Diff[], failed?: boolean}} ToolCall
 *
 * @typedef {object} Event
 * @property {number} seq
 * @property {string} time
 * @property {string} type
 * @property {string} [id]
 * @property {string} [from]
 * @property {string} [text]
 * @property {unknown[]} [images]
 * @property {ToolCall} [tool]
 * @property {{text: string, status: string}[]} [plan]
 * @property {Approval} [approval]
 * @property {Verification} [verification]
 * @property {Result} [result]
 * @property {Step} [step]
 *
 * @typedef {{id: string, text: string, images?: unknown[], from: string, steer: boolean, held: boolean, removable: boolean}} WaitingMessage
 * @typedef {{events: Event[] | null, earlier?: boolean}} History
 * @typedef {History & {detail: Detail, mailbox: WaitingMessage[] | null, whole?: boolean}} ChildUpdate
 * @typedef {{whole: boolean, preview?: boolean, children: Child[]}} Update
 * @typedef {{child: string, start: string, end?: string}} Span
 * @typedef {{diffs: Diff[], digest: string, edited?: boolean, leftOut?: string[], applied?: string[], conflict?: string}} Change
 * @typedef {{files: unknown[] | null, checkout: string, remaining?: number}} Applied
 * @typedef {{file: string, line: number, severity: string, reason: string, provider: string}} Finding
 * @typedef {{summary?: string, problem?: string, findings: Finding[], diffs: Diff[], omitted?: string[]}} Review
 * @typedef {{kind?: string, text?: string, target?: string, start?: number, parts?: Part[]}} Part
 * @typedef {{dir: string, agents: string[], workflows: {name: string, description: string, origin: string, problem?: string}[]}} Choices
 * @typedef {{name: string, label?: string, usage: Usage}} Share
 * @typedef {{provider: string, profile?: string, name: string, usedPercent: number, resetsAt?: string, seen: string}} Quota
 * @typedef {{total: Usage, providers: Share[], models: Share[], trees: Share[] | null, days: Share[], calendar: string[], quota?: Quota[]}} Spending
 * @typedef {{key: string, description: string, default: number, written: number | null, value: number, bundle?: string}} Limit
 * @typedef {{file: string, profile: string, limits: Limit[]}} Settings
 * @typedef {{name: string, ready: boolean, unprobed?: boolean, detail?: string, capabilities: Capabilities, caveats?: Record<string, string>}} ProviderStatus
 */

export {};
