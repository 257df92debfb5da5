export const meta = {
  name: "fix",
  description: "One product works in a worktree until the check passes, another reviews, and the first fixes the findings.",
};

// args is the task, or {task, reviewer, rounds, apply}.
const { backend, permission, verify } = gateway.defaults;
const { task, reviewer = backend === "codex" ? "claude-code" : "codex", rounds = 2, apply = false } = typeof args === "string" ? { task: args } : args ?? {};
if (!task || !verify || permission === "read-only") {
  throw new Error("fix needs a task as its args, a verify command and the permission workspace-write; start a new run with those");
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
  throw new Error(`the work${worker.id ? ` of ${worker.id}` : ""} is not ${worker.ok ? "reviewed" : "done"}: ${worker.diagnostic ?? review?.diagnostic}`);
}
const applied = apply && review.findings.length === 0;
if (applied) {
  await gateway.apply(worker);
} else if (worker.files.length > 0) {
  log(`The check passes, and ${review.findings.length} findings are open. To bring the change in: dsh-gateway apply ${worker.id}`);
}
return { child: worker.id, answer: worker.value, files: worker.files, openFindings: review.findings, applied };
