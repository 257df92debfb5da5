// A client on the official ACP SDK, worked by a test. Its arguments are the agent's
// command. Each line of input is {method, params, answer}; a request's outcome comes
// back as one line, with the updates and permission requests that preceded it. The
// method "commands" is not sent: it waits for the session's list of them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";
import { client, methods, ndJsonStream } from "@agentclientprotocol/sdk";

const [program, ...args] = process.argv.slice(2);
const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
const exited = once(child, "exit");

let answer = "";
let commands = Promise.withResolvers();
let seen = { updates: [], asked: [] };

const { agent } = client({ name: "test" })
  .onNotification(methods.client.session.update, ({ params }) => {
    seen.updates.push(params.update);
    if (params.update.sessionUpdate === "available_commands_update") {
      commands.resolve(params.update.availableCommands.map(({ name }) => name));
    }
  })
  .onRequest(methods.client.session.requestPermission, ({ params }) => {
    seen.asked.push({ ...params.toolCall, options: params.options });
    const { optionId } = params.options.find(({ kind }) => kind === (answer || "reject_once"));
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
  if (command.method === "commands") {
    report({ result: { commands: await commands.promise } });
    commands = Promise.withResolvers();
    continue;
  }
  answer = command.answer;
  agent.request(command.method, command.params).then(
    (result) => report({ result }),
    ({ code, message, data }) => report({ error: { code, message, data } }),
  );
}
child.stdin.end();
const [status] = await exited;
process.exitCode = status ?? 1;
