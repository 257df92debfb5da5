// Reads what a fork takes from a saved session, which another process may be
// writing. The fork's own store is no help: for a one-shot child it is elsewhere.

/** @import { SessionEvent } from "./types.mjs" */

/**
 * @typedef {object} Fork
 * @property {string} sessionId The source's.
 * @property {number} through The seq of the last event to take.
 * @property {boolean} images Whether the fork could show its model the source's pictures.
 * @property {boolean} instructionFiles Whether the fork's model may see any.
 */

/**
 * dsh's packages are not there to be type-checked against.
 * @param {string} name
 */
const load = (name) => import(`@deepseek-ai/${name}`);

/**
 * @param {Fork} fork
 * @returns {Promise<SessionEvent[]>}
 */
export async function readSeed({ sessionId, through, images, instructionFiles }) {
  const seed = (await savedEvents(sessionId)).slice(0, through + 1);
  if (seed[through]?.type !== "turn/end") {
    throw new Error("the source's last turn is not among its saved events");
  }
  if (!images && JSON.stringify(seed).includes('"type":"image"')) {
    throw new Error("the source holds pictures, which only a continuable child whose model takes images can keep");
  }
  if (!instructionFiles && seed.some(({ data }) => data.source?.kind === "agent-instructions")) {
    throw new Error("the source holds the workspace's instruction files");
  }
  return seed;
}

/**
 * @param {string} sessionId
 * @returns {Promise<SessionEvent[]>}
 */
async function savedEvents(sessionId) {
  const [{ Context }, sessions, files, { dshHomePath }] = await Promise.all(
    ["cordis", "dsh-session", "dsh-session-persistence-jsonl", "dsh-home-paths"].map(load),
  );
  const reader = new Context();
  try {
    await reader.plugin(sessions.default);
    await reader.plugin(files.default, { root: dshHomePath("sessions") });
    // Unlike load, this does not close a turn in flight on disk.
    return (await reader.get("sessionPersistence").readFrom(sessionId, 0)).events;
  } finally {
    await reader.fiber.dispose();
  }
}
