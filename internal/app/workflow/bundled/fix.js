export const meta = {
  name: "fix",
  description: "One product works in a worktree until the check passes, another reviews, and the first fixes the findings.",
};

// args is the task, or {task, reviewer, rounds, apply}.
const { backend, permission, verify } = gateway.defaults;
const { task, reviewer = backend === "codex" ? "claude-code" : "codex", rounds = 2, apply = false, ...unknown } = typeof args === "string" ? { task: args } : args ?? {};
const lacks = [!task && "a task as its args", !verify && "a check (--verify)", permission === "read-only" && "--permission workspace-write"].filter(Boolean);
if (lacks.length > 0) {
  throw new Error(`fix needs ${lacks.join(" and ")}; start a new run with that`);
}
const strangers = [...Object.keys(unknown), ...[reviewer].filter((name) => !gateway.defaults.backends.includes(name))];
if (strangers.length > 0) {
  throw new Error(`fix does not know ${strangers}; its args are task, reviewer, rounds and apply`);
}

phase("Implement");
let worker = await gateway.agent(task, { label: "implement", worktree: true });
let review;

for (let round = 1; worker.ok; round++) {
  phase("Review");
  review = await gateway.review(worker, { label: `review ${round}`, backend: reviewer, focus: `The task was: ${task}` });
  if (!review.ok || review.findings.length === 0 || round > rounds) {
    break;
  }
  phase("Fix");
  const findings = review.findings.map((f) => `- ${f.file}:${f.line} (${f.severity}) ${f.reason}`).join("\n");
  worker = await gateway.send(worker, `A reviewer found these in your change. Fix the real ones, and say why any other is not.\n\n${findings}`, { label: `fix ${round}` });
}

if (!worker.ok || !review?.ok) {
  throw new Error(`the work${worker.id ? ` of ${worker.id}` : ""} is not ${worker.ok ? "reviewed" : "done"}, as an agent has failed`);
}
if (apply && review.findings.length > 0) {
  throw new Error(`the change of ${worker.id} is not applied, as findings are open: ${JSON.stringify(review.findings)}`);
}
if (apply) {
  await gateway.apply(worker);
} else {
  log(worker.files.length === 0 ? "The check passes, and nothing was changed." : `Open findings: ${review.findings.length}. To bring the change in: dsh-gateway apply ${worker.id}`);
}
return { child: worker.id, answer: worker.value, files: worker.files, openFindings: review.findings, applied: apply };
