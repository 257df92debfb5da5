export const meta = {
  name: "ralph",
  description: "One fresh agent after another works in your checkout, until the check passes.",
};

// args is the task, or {task, maxRounds}.
const { permission, verify = "" } = gateway.defaults;
const { task, maxRounds = 10, ...unknown } = typeof args === "string" ? { task: args } : args ?? {};
const lacks = [!task && "a task as its args", !verify && "a check (--verify)", permission === "read-only" && "--permission workspace-write"].filter(Boolean);
if (lacks.length > 0) {
  throw new Error(`ralph needs ${lacks.join(" and ")}; start a new run with that`);
}
const strangers = Object.keys(unknown);
if (strangers.length > 0) {
  throw new Error(`ralph does not know ${strangers}; its args are task and maxRounds`);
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
    `${task}\n\nThis is round ${round}. The files are all that lasts from one round to the next, so read them first. ` +
    `The work is done when this passes: ${verify}\n\n${handover}`,
    { label: `round ${round}`, schema, verify: false, continuable: false });
  if (!worker.ok) {
    throw new Error(`the agent of round ${round} has failed`);
  }
  const check = await gateway.exec(verify, { label: `check ${round}` });
  if (check.ok) {
    return { rounds: round, summary: worker.value.done };
  }
  if (worker.value.blocker.trim()) {
    throw new Error(`round ${round} is blocked; start a new run once this is dealt with: ${worker.value.blocker}`);
  }
  handover = `The last agent reports: ${JSON.stringify(worker.value)}\n\nThe check then failed:\n${check.output}`;
}
throw new Error(`the check still fails after ${maxRounds} rounds; to go on, resume with a larger maxRounds in the args`);
