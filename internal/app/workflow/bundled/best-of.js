export const meta = {
  name: "best-of",
  description: "Several agents try a task, each in a worktree. The check weeds them out, and a judge chooses.",
};

// args is the task, or {task, backends, judge, apply}. A backend may be named more than once.
const { backend, permission, verify = "" } = gateway.defaults;
const { task, backends = ["codex", "claude-code"], judge = backend, apply = false, ...unknown } = typeof args === "string" ? { task: args } : args ?? {};
const lacks = [!task && "a task as its args", !verify && "a check (--verify)", permission === "read-only" && "--permission workspace-write"].filter(Boolean);
if (lacks.length > 0) {
  throw new Error(`best-of needs ${lacks.join(" and ")}; start a new run with that`);
}
const strangers = [...Object.keys(unknown), ...[...backends, judge].filter((name) => !gateway.defaults.backends.includes(name))];
if (strangers.length > 0) {
  throw new Error(`best-of does not know ${strangers}; its args are task, backends, judge and apply`);
}

phase("Try");
const tries = await Promise.all(backends.map(async (/** @type {string} */ name, /** @type {number} */ i) => {
  // A try that misses the check has only lost, so the check runs apart from the agent.
  const prompt = `${task}\n\nThis command must pass when you are done: ${verify}`;
  const child = await gateway.agent(prompt, { label: `try ${i + 1}`, backend: name, worktree: true, verify: false });
  const passed = child.ok && child.files.length > 0 && (await gateway.exec(verify, { in: child, label: `check ${i + 1}` })).ok;
  return { child: child.id, backend: child.backend, passed };
}));
const finalists = tries.filter((each) => each.passed);
if (finalists.length === 0) {
  throw new Error(`no try changed something and passed the check; for more tries, resume with more backends in the args: ${JSON.stringify(tries)}`);
}

let verdict = { best: 1, reason: "It alone passed the check." };
if (finalists.length > 1) {
  phase("Judge");
  const patches = await Promise.all(finalists.map(async (each, i) => `Change ${i + 1}:\n${(await gateway.diff(each.child)).patch.slice(0, 100_000)}`));
  const best = { type: "integer", minimum: 1, maximum: finalists.length };
  const ruling = await gateway.agent(`Each change below passes the tests. Choose the best for this task: ${task}\n\n${patches.join("\n\n")}`, {
    label: "judge", backend: judge, permission: "read-only", continuable: false,
    schema: { type: "object", properties: { best, reason: { type: "string" } }, required: ["best", "reason"] },
  });
  if (!ruling.ok) {
    throw new Error("the judge has failed");
  }
  verdict = ruling.value;
}

const { child } = finalists[verdict.best - 1];
if (apply) {
  await gateway.apply(child);
} else {
  log(`To bring the best change in: dsh-gateway apply ${child}`);
}
return { child, reason: verdict.reason, tries, applied: apply };
