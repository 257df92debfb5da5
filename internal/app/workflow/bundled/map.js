export const meta = { name: "map", description: "One agent for each item." };

/** @type {{prompt: string, items: string[]}} */
const { prompt, items } = args;
// The command prints each agent's own result. A refusal would be the same for all, and ends the run.
const children = await Promise.all(items.map((item) => gateway.agent(prompt.split("{}").join(item), { label: item, continuable: false })));
return { items: items.length, failed: children.filter((child) => !child.ok).length };
