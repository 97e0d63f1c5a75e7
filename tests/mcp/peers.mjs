// Real servers behind our client, and the official SDK's client in front of our server.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { run, scratch } from "./agent.mjs";

// Each case is a tool, its arguments, and what the model must be told.
async function check(server, cases) {
  const { status, results, output } = await run({ server, plan: () => cases.map(([name, input]) => [`peer__${name}`, input]) });
  assert.equal(status, 0, output);
  cases.forEach(([, , expected], index) => assert.match(JSON.stringify(results[index]), expected, output));
}

const everything = [
  ["echo", { message: "héllo" }, /Echo: héllo/],
  ["get-sum", { a: 2, b: 3 }, /is 5/],
  ["get-tiny-image", {}, /image/],
  ["get-structured-content", { location: "Chicago" }, /temperature/],
  ["get-resource-links", { count: 1 }, /demo:\/\/resource/],
  ["trigger-long-running-operation", { duration: 1, steps: 4 }, /completed/],
  ["trigger-elicitation-request", {}, /declined/],
];

test("server-everything over stdio", () => check({ cmd: "mcp-server-everything", args: ["stdio"] }, everything));

test("server-everything over HTTP", async (t) => {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const server = spawn("mcp-server-everything", ["streamableHttp"], { env: { ...scratch(), PORT: port }, stdio: ["ignore", "ignore", "pipe"] });
  t.after(() => server.kill());
  for await (const line of createInterface(server.stderr)) if (line.includes("listening")) break;
  await check({ uri: `http://127.0.0.1:${port}/mcp` }, everything);
});

test("server-filesystem", async () => {
  const folder = scratch().HOME;
  await check({ cmd: "mcp-server-filesystem", args: [folder] }, [
    ["write_file", { path: `${folder}/a.txt`, content: "kept" }, /Successfully wrote/],
    ["read_text_file", { path: `${folder}/a.txt` }, /^"kept"$/],
    ["list_directory", { path: scratch().HOME }, /outside allowed directories/],
  ]);
});

test("mcp-server-git", async () => {
  const repo_path = scratch().HOME;
  execFileSync("git", ["init", "--quiet", repo_path]);
  writeFileSync(`${repo_path}/new.txt`, "");
  await check({ cmd: "mcp-server-git", args: ["--repository", repo_path] }, [["git_status", { repo_path }, /new\.txt/]]);
});

async function connect(t, transport) {
  const client = new Client({ name: "official", version: "1" });
  await client.connect(transport);
  t.after(() => client.close());
  return client;
}

function overStdio(t, name, env) {
  return connect(t, new StdioClientTransport({ command: process.env.BRANT, args: ["mcp", name], env, cwd: env.HOME }));
}

async function useDeveloper(client, folder) {
  await client.callTool({ name: "write", arguments: { path: "a.txt", content: "served" } });
  assert.equal(readFileSync(`${folder}/a.txt`, "utf8"), "served");
  const { content } = await client.callTool({ name: "shell", arguments: { command: "cat a.txt" } });
  assert.match(content[0].text, /^served/);
  await assert.rejects(client.callTool({ name: "absent", arguments: {} }), /no tool `absent`/);
}

test("the official client over stdio", async (t) => {
  const env = scratch();
  await useDeveloper(await overStdio(t, "developer", env), env.HOME);
});

test("the official client over HTTP", async (t) => {
  const env = { ...scratch(), BRANT_MCP_TOKEN: "0123456789abcdef" };
  const server = spawn(process.env.BRANT, ["mcp", "developer", "--http", "0"], { env, cwd: env.HOME });
  const [url] = await once(createInterface(server.stdout), "line");
  const requestInit = { headers: { authorization: `Bearer ${env.BRANT_MCP_TOKEN}` } };
  try {
    await useDeveloper(await connect(t, new StreamableHTTPClientTransport(new URL(url), { requestInit })), env.HOME);
  } finally {
    t.after(() => server.kill());
  }
});

const refusal = await once(createInterface(spawn(process.env.BRANT, ["mcp", "?"], { env: scratch() }).stderr), "line");
for (const name of refusal[0].split("there are: ")[1].split(", ")) {
  test(`the official client calls ${name}`, async (t) => {
    const client = await overStdio(t, name, scratch());
    await Promise.all([client.listResources(), client.listPrompts()]);
    // Without its arguments a tool does nothing, but its answer still has to be valid MCP.
    const { tools } = await client.listTools();
    for (const tool of tools.filter((tool) => tool.annotations.readOnlyHint || tool.inputSchema.required?.length)) {
      assert.notEqual((await client.callTool({ name: tool.name, arguments: {} })).content.length, 0);
    }
  });
}
