// The globals of a dsh-gateway workflow script. A script is the body of an async function, and
// returns JSON. One that begins with `export const meta = {name, description}` is in Claude
// Code's dialect, and any other in dsh's.

/** What the run was given as its args, or undefined. */
declare const args: any;

/**
 * Runs an agent, and gives its last message or, with a schema, the validated object. A failed
 * agent gives null. In Claude Code's dialect, an answer that misses its schema throws.
 */
declare function agent(prompt: string, options?: Workflow.AgentOptions): Promise<any>;

/** Calls the functions side by side, and gives their results in order. One that throws gives null. */
declare function parallel<T>(thunks: (() => T | Promise<T>)[]): Promise<(T | null)[]>;

/**
 * Takes each item through the stages, without waiting for the other items. A throw makes the
 * item null. In Claude Code's dialect null also ends its chain, and in dsh's the next stage gets it.
 */
declare function pipeline<T>(items: T[], ...stages: ((previous: any, item: T, index: number) => unknown)[]): Promise<any[]>;

/** Names the phase of the calls that follow. */
declare function phase(title: string): void;

/** Adds a line to the run's transcript. */
declare function log(line: string): void;
declare const console: Record<"log" | "info" | "warn" | "error" | "debug", (...values: unknown[]) => void>;

/** Claude Code's dialect only. It counts input and output tokens, and total is the run's --budget-tokens. */
declare const budget: { total: number | null; spent(): number; remaining(): number };

/** Claude Code's dialect only. Runs another script of that dialect, which cannot do so itself. */
declare function workflow(which: string | { scriptPath: string }, args?: unknown): Promise<any>;

/** Claude Code's dialect only. */
declare function setTimeout(callback: () => void, delayMs?: number): number;
/** Claude Code's dialect only. */
declare function clearTimeout(timer: number): void;

/** What neither dialect has. A call that the gateway refuses throws an Error with a code. */
declare const gateway: {
  /** The run's own options. verify is its --verify, or else the trusted project's. backends are all that a script can name. */
  readonly defaults: { backend: string; permission: Workflow.Permission | "provider-managed"; verify?: string; backends: string[] };
  /** Like agent(), with more options. It gives the child, whether or not that succeeded. */
  agent(prompt: string, options?: Workflow.ChildOptions): Promise<Workflow.Child>;
  /** Gives a child a follow-up, in the same conversation and with the same check. */
  send(child: Workflow.Handle, text: string, options?: Workflow.Names & { schema?: object }): Promise<Workflow.Child>;
  /** Has another agent review what a child has changed in its worktree. */
  review(child: Workflow.Handle, options?: Workflow.Placement & { focus?: string }): Promise<Workflow.Review>;
  /** Gives what a child has changed in its worktree. */
  diff(child: Workflow.Handle, options?: Workflow.Names): Promise<{ files: string[]; patch: string }>;
  /** Brings that change into the workspace. A conflict throws, and changes nothing. */
  apply(child: Workflow.Handle, options?: Workflow.Names): Promise<{ files: string[] }>;
  /** Runs a shell command under the run's permission, or in a child's place and under its permission. */
  exec(command: string, options?: Workflow.Names & { in?: Workflow.Handle }): Promise<{ ok: boolean; exitCode: number; output: string }>;
  /** Asks the person for a yes or a no. If nobody answers in time, the run ends, and a resume asks again. */
  ask(question: string, options?: Workflow.Names): Promise<boolean>;
};

declare namespace Workflow {
  type Permission = "read-only" | "workspace-write" | "danger-full-access";
  /** What gateway.agent() gave, or its id. */
  type Handle = Child | string;

  /** These are for display and for --route. To change them repeats no work. */
  interface Names {
    label?: string;
    phase?: string;
  }

  interface Placement extends Names {
    /** The provider, such as "codex". */
    backend?: string;
    model?: string;
    /** Not for agent() in dsh's dialect. */
    effort?: string;
  }

  interface AgentOptions extends Placement {
    /** A JSON Schema with an object at its root. */
    schema?: object;
    /** Claude Code's dialect only: the name of an agent file, "general-purpose", "Explore" or "Plan". */
    agentType?: string;
    /** Claude Code's dialect only. */
    isolation?: "worktree";
    /** dsh's dialect only: the model's vendor. */
    provider?: string;
  }

  interface ChildOptions extends Placement {
    schema?: object;
    agentType?: string;
    /** At most the run's own, which is the default. */
    permission?: Permission;
    /** Work in a copy of the checkout. */
    worktree?: boolean;
    /** A command that each answer must pass, or false to decline the run's. */
    verify?: string | false;
    /** With false it takes no follow-up, and its runtime saves no session. */
    continuable?: boolean;
  }

  interface Child {
    /** It is missing if the runtime did not start. */
    id: string;
    backend: string;
    ok: boolean;
    /** Its last message or, with a schema, the validated object. */
    value: any;
    /** Unless ok: the kind of failure, such as "verify" or "model", and its cause. */
    failure?: string;
    diagnostic?: string;
    verification?: { command: string; passed: boolean; attempts: number; exitCode: number; output: string };
    /** What it has changed in its worktree. */
    files: string[];
  }

  interface Review {
    id?: string;
    backend: string;
    /** It is false if the reviewer failed, or did not see all of the change. */
    ok: boolean;
    diagnostic?: string;
    summary: string;
    findings: { file: string; line: number; severity: "critical" | "high" | "medium" | "low"; reason: string }[];
  }
}
