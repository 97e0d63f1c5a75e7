// Runs the binary in a scratch home, against a scripted model.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { json, text } from "node:stream/consumers";

const homes = mkdtempSync(`${tmpdir()}/mcp-`);
process.on("exit", () => rmSync(homes, { recursive: true, force: true }));

export function scratch() {
  const home = mkdtempSync(`${homes}/home-`);
  return { PATH: process.env.PATH, HOME: home, BRANT_DISABLE_KEYRING: "1", BRANT_OFFLINE: "1" };
}

// `plan` gets the tools that the model is offered, and gives the calls to make, as [name, arguments].
// With `atTerminal`, a user is there who answers each question with Enter, slowly enough not to pass for type-ahead.
export async function run({ server, plan, env = {}, atTerminal = false }) {
  env = { ...scratch(), ...env };
  let calls, results = [];
  const model = createServer(async (request, response) => {
    if (request.method === "GET") return response.writeHead(404).end();
    const body = await json(request);
    calls ??= plan((body.tools ?? []).map((tool) => tool.function).filter(({ name }) => name.startsWith("peer__")));
    results = body.messages.filter(({ role }) => role === "tool").map(({ content }) => content);
    const [name, input] = calls[results.length] ?? [];
    const call = { index: 0, id: `call_${results.length}`, function: { name, arguments: JSON.stringify(input) } };
    const choice = name
      ? { delta: { tool_calls: [call] }, finish_reason: "tool_calls" }
      : { delta: { content: "done" }, finish_reason: "stop" };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify({ choices: [choice] })}\n\ndata: [DONE]\n\n`);
  });
  await once(model.listen(0, "127.0.0.1"), "listening");

  mkdirSync(`${env.HOME}/.config/brant`, { recursive: true });
  const config = { provider: "openai", model: "scripted", extensions: { peer: server } };
  writeFileSync(`${env.HOME}/.config/brant/config.yaml`, JSON.stringify(config));
  Object.assign(env, { OPENAI_HOST: `http://127.0.0.1:${model.address().port}`, OPENAI_API_KEY: "none" });
  const args = ["run", "--no-session", "-t", "go"];
  const options = { cwd: env.HOME, env: { ...env, BRANT: process.env.BRANT, TERM: "xterm" } };
  const child = atTerminal
    ? spawn("script", ["-qec", `"$BRANT" ${args.join(" ")}`, "/dev/null"], options)
    : spawn(process.env.BRANT, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  child.stdin?.on("error", () => {});
  const user = atTerminal && setInterval(() => child.stdin.write("\r"), 1000);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  clearInterval(user);
  model.close();
  return { status, results, output: stdout + stderr };
}
