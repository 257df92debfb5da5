// The turn of the later drafts, which streams and has a shell.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { complete, update } from "./wire.mjs";

const tools = [{ type: "function", function: { name: "bash", parameters: { type: "object", properties: { command: { type: "string" } }, required: ["command"] } } }];

async function ask({ id, messages }, signal) {
  const input = Readable.fromWeb((await complete({ stream: true, messages, tools }, signal)).body);
  const message = { role: "assistant", content: "", tool_calls: [] };
  let finished = false;
  for await (const line of createInterface({ input })) {
    const choice = line.startsWith("data: {") && JSON.parse(line.slice(6)).choices[0];
    const { content, reasoning_content: thought, tool_calls: calls = [] } = choice?.delta ?? {};
    for (const [sessionUpdate, text] of [["agent_thought_chunk", thought], ["agent_message_chunk", content]]) {
      if (text) {
        update(id, { sessionUpdate, content: { type: "text", text } });
      }
    }
    message.content += content ?? "";
    message.tool_calls.push(...calls);
    finished ||= Boolean(choice?.finish_reason);
  }
  if (!finished) {
    throw new Error("The model's stream broke off.");
  }
  return message;
}

function shell(command, cwd, signal) {
  const child = spawn("sh", ["-c", command], { cwd, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const kill = () => process.kill(-child.pid, "SIGKILL");
  let output = "";
  signal?.addEventListener("abort", kill);
  [child.stdout, child.stderr].forEach((stream) => stream.on("data", (data) => (output += data)));
  return new Promise((resolve) => child.on("close", () => {
    signal?.removeEventListener("abort", kill);
    resolve(output);
  }));
}

export async function turn(session, text, signal) {
  session.messages.push({ role: "user", content: text });
  for (;;) {
    const message = await ask(session, signal);
    session.messages.push(message);
    if (message.tool_calls.length === 0) {
      return { stopReason: "end_turn" };
    }
    for (const { id: toolCallId, function: call } of message.tool_calls) {
      const { command } = JSON.parse(call.arguments);
      update(session.id, { sessionUpdate: "tool_call", toolCallId, kind: "execute", title: command ?? call.name, status: "in_progress" });
      const output = call.name === "bash" ? await shell(command, session.cwd, signal) : "No such tool.";
      update(session.id, { sessionUpdate: "tool_call_update", toolCallId, status: "completed", content: [{ type: "content", content: { type: "text", text: output } }] });
      session.messages.push({ role: "tool", tool_call_id: toolCallId, content: output });
    }
  }
}
