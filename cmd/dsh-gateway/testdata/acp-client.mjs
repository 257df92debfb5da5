// A client on the official ACP SDK, worked by a test. Its arguments are the agent's
// command. Each line of input is {method, params, allow}; a request's outcome comes
// back as one line, with the updates and permission requests that preceded it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";
import { client, methods, ndJsonStream } from "@agentclientprotocol/sdk";

const [program, ...args] = process.argv.slice(2);
const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
const exited = once(child, "exit");

let allow = false;
let seen = { updates: [], asked: [] };

const { agent } = client({ name: "test" })
  .onNotification(methods.client.session.update, ({ params }) => {
    seen.updates.push(params.update);
  })
  .onRequest(methods.client.session.requestPermission, ({ params }) => {
    seen.asked.push(params.toolCall);
    const { optionId } = params.options.find(({ kind }) => kind === (allow ? "allow_once" : "reject_once"));
    return { outcome: { outcome: "selected", optionId } };
  })
  .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));

function report(outcome) {
  console.log(JSON.stringify({ ...outcome, ...seen }));
  seen = { updates: [], asked: [] };
}

for await (const line of createInterface({ input: process.stdin })) {
  const command = JSON.parse(line);
  if (command.method === methods.agent.session.cancel) {
    await agent.notify(command.method, command.params);
    continue;
  }
  allow = command.allow;
  agent.request(command.method, command.params).then(
    (result) => report({ result }),
    ({ code, message, data }) => report({ error: { code, message, data } }),
  );
}
child.stdin.end();
const [status] = await exited;
process.exitCode = status ?? 1;
