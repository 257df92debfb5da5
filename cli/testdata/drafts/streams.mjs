// The second draft streams and has a shell. It neither cancels nor resumes.
import { turn } from "./loop.mjs";
import { serve, textOf } from "./wire.mjs";

const session = { id: "only", messages: [] };

serve({
  initialize: () => ({ protocolVersion: 1, agentCapabilities: {} }),
  "session/new": ({ cwd }) => {
    session.cwd = cwd;
    return { sessionId: session.id };
  },
  "session/prompt": ({ prompt }) => turn(session, textOf(prompt)),
});
