// The least that a program must do to get Claude Code's answer from the SDK.
// Usage: node bare-claude.mjs PATH_OF_SDK PROMPT SAVE SANDBOX
const [sdk, prompt, save, sandbox] = process.argv.slice(2);
const { query } = await import(sdk);
const options = { systemPrompt: { type: "preset", preset: "claude_code" }, settingSources: [], persistSession: save === "true" };
if (sandbox === "true") {
  options.sandbox = { enabled: true, failIfUnavailable: true };
}
for await (const message of query({ prompt, options })) {
  if (message.type === "result") {
    console.log(message.result);
  }
}
