// Lists and runs dsh's commands for a person, such as /compact.

/** @import { Peer } from "./peer.mjs" */
/** @import { Agent, Context } from "./types.mjs" */

/**
 * @param {Context} ctx
 * @param {Peer} peer
 * @param {Agent} agent
 */
export function serveCommands(ctx, peer, agent) {
  /** @type {Map<string, AbortController>} */
  const controllers = new Map();
  /** @param {string} id */
  function controllerOf(id) {
    const controller = controllers.get(id) ?? new AbortController();
    controllers.set(id, controller);
    return controller;
  }

  peer.handle({
    async "command/list"() {
      const skills = await ctx.skills.list({ cwd: agent.session.header.cwd, scope: agent });
      return [
        ...ctx.commands.list(agent).map(({ name, description, input }) => ({ name, description, hint: input?.hint })),
        ...skills.filter(({ invocation }) => invocation.userInvocable).map(({ name, description }) => ({ name, description, hint: "[task]", skill: true })),
      ];
    },
    async "command/run"(/** @type {{id: string, line: string}} */ { id, line }) {
      try {
        const execution = await ctx.commands.execute(agent, line, [], controllerOf(id).signal);
        await ctx.sessions.flush(agent.session);
        return execution?.result ?? { kind: "error", text: "dsh has no such command" };
      } catch (error) {
        return { kind: "error", text: String(error) };
      } finally {
        controllers.delete(id);
      }
    },
    "command/cancel": (/** @type {{id: string}} */ { id }) => controllerOf(id).abort(),
  });
}
