export const meta = {
  name: "ralph",
  description: "One fresh agent after another works in your checkout, until the check passes.",
};

// args is the objective, or {objective, maxRounds}.
const { permission, verify } = gateway.defaults;
const { objective, maxRounds = 10 } = typeof args === "string" ? { objective: args } : args ?? {};
if (!objective || !verify || permission === "read-only") {
  throw new Error("ralph needs an objective as its args, a verify command and the permission workspace-write; start a new run with those");
}

const schema = {
  type: "object",
  properties: { done: { type: "string" }, next: { type: "string" }, blocker: { type: "string", description: "Empty, unless only a person can help." } },
  required: ["done", "next", "blocker"],
};
let handover = "You are the first.";

for (let round = 1; round <= maxRounds; round++) {
  phase(`Round ${round}`);
  const worker = await gateway.agent(
    `${objective}\n\nThis is round ${round}. The files are all that lasts from one round to the next, so read them first. ` +
    `The work is done when this passes: ${verify}\n\n${handover}`,
    { label: `round ${round}`, schema, verify: false, continuable: false });
  if (!worker.ok) {
    throw new Error(`round ${round} failed: ${worker.diagnostic}`);
  }
  const check = await gateway.exec(verify, { label: `check ${round}` });
  if (check.ok) {
    return { rounds: round, summary: worker.value.done };
  }
  if (worker.value.blocker.trim()) {
    throw new Error(`round ${round} is blocked: ${worker.value.blocker}`);
  }
  handover = `The last agent reports: ${JSON.stringify(worker.value)}\n\nThe check then failed:\n${check.output}`;
}
throw new Error(`the check still fails after ${maxRounds} rounds; to go on, resume with a larger maxRounds in the args`);
