/** What the Go side gives the other files. All that crosses is JSON text. */
export interface Host {
  setup: string;
  post(call: string): void;
  /** Takes what the script has returned or, if that is empty, where and what it has thrown. */
  end(returned: string, place: string, thrown: string): void;
  /** The name and line of the script that is running. */
  place(): string;
  /** Ends the script if it cannot have this much memory. */
  reserve(bytes: number): void;
  collate(a: string, b: string, numeric: boolean, sensitivity: string): number;
  compile(name: string, text: string): Body;
}

export type Body = (args: unknown, workflow: unknown) => () => Promise<unknown>;
export type Options = Record<string, any>;

/** What core.js gives a dialect, and gateway.js. */
export interface Core {
  setup: { args?: unknown; defaults: { backend: string; permission: string; verify?: string; budget?: number } };
  compile: Host["compile"];
  /** Asks the engine for something, and gives its reply. */
  call(work: Options): Promise<any>;
  note(kind: "phase" | "log", text: string): void;
  /** Returns a maker of errors that point at the line that is running now. */
  blame(): (code: string, message: string) => Error;
  /** Marks an error whose step the engine has already listed as failed. */
  listed(error: Error): Error;
  /** Runs work, and gives null if it throws something that the dialect does not hold fatal. */
  orNull(what: string, work: () => unknown): Promise<unknown>;
  /** Refuses what is no list, or too long. */
  items(name: string, list: unknown): unknown[];
  functions(name: string, list: unknown): Function[];
  /** Refuses options that are not of these types, and returns the names of the others. */
  strangers(options: unknown, types: Record<string, string>): string[];
  show(value: unknown): string;
  spent(): number;
}

export interface Dialect {
  globals: Options;
  args: unknown;
  workflow?: unknown;
  isFatal(error: unknown): boolean;
  /** Turns the script's result into JSON, or throws. */
  encode(result: unknown): string;
}
