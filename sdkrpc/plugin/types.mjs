// The parts of the pinned dsh that the plugin relies on. drift_test.go holds them to dsh's own typings.

/** @typedef {{id?: string, insert?: unknown[]}} Patch */
/** @typedef {{id: string, header: {cwd: string}, append: (type: string, data: object) => void}} Session */
/** @typedef {{type: string, data: {source?: {kind: string}}}} SessionEvent */
/** @typedef {{id: string, role: "user", source: {kind: "user"}, content: object[]}} Message */
/** @typedef {{name: string, description: string, input?: {hint: string}}} Command */
/** @typedef {{name: string, description: string, invocation: {userInvocable: boolean}}} Skill */
/** @typedef {{provider: string, model: string, reasoningEffort?: string, maxTokens?: number}} Route */

/**
 * @typedef {object} Agent
 * @property {Session} session
 * @property {"idle" | "running"} status
 * @property {{clear: () => void, remove: (id: string) => void}} inbox
 * @property {(message: Message) => void} followup
 * @property {(message: Message) => void} steer
 * @property {(cause: {kind: "user"}) => void} cancel
 */

/**
 * @typedef {object} Execution
 * @property {Agent} agent
 * @property {string} callId
 * @property {string} name
 * @property {{file_path?: unknown} | null} arguments
 * @property {() => void} concludeTurn
 */

/**
 * @typedef {object} Context
 * @property {{dispose: () => Promise<void>}} fiber
 * @property {(name: string, service: unknown) => void} provide
 * @property {(plugin: object, config?: object) => PromiseLike<unknown>} plugin
 * @property {(event: string, listener: (...args: any[]) => unknown) => void} on
 * @property {Record<"create" | "resume", (options: object) => Promise<{agent: Agent}>>} agents
 * @property {{currentSelection: () => Omit<Route, "maxTokens">}} agentDefaultModel
 * @property {{saveImages: (images: {data: Uint8Array, mediaType: string}[]) => Promise<object[]>}} attachments
 * @property {{list: (agent: Agent) => readonly Command[], execute: (agent: Agent, line: string, images: never[], signal: AbortSignal) => Promise<{result: object} | undefined>}} commands
 * @property {{list: (options: {cwd: string, scope: object}) => Promise<Skill[]>}} skills
 * @property {{resolve: (path: string, options: {cwd: string}) => Promise<{targetKey: string}>}} fs
 * @property {{list: (owner: Agent) => {id: string}[], kill: (id: string, owner: Agent) => void}} jobs
 * @property {{listModels: (provider: string) => Promise<{id: string}[]>, resolveModelInfo: (provider: string, id: string) => Promise<object>}} llm
 * @property {{flush: (session: Session) => Promise<unknown>}} sessions
 * @property {{section: (section: object) => void, variable: (name: string, value: () => string) => void}} systemPrompt
 * @property {{register: (tool: object) => void, restrict: (filter: {deny: string[]}) => void, schemas: () => {name: string}[]}} tools
 */

export {};
