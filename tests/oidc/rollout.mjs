// The example brand's rollout, as its page tells it, with each of its addresses on loopback.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer, json } from "node:stream/consumers";
import { test } from "node:test";
import { listen, signInAs, startGateway, startIssuer } from "./servers.mjs";

/** Acme's static files, its collector, and its MCP server, which asks the issuer about every token. */
async function startSite({ provider }, folder) {
  const { server, url } = await listen();
  const site = { url, audited: "", wikiUsers: new Set() };
  server.on("request", async (request, response) => {
    if (request.url === "/policy.json") return response.end(readFileSync(join(folder, "policy.json")));
    if (request.url === "/v1/logs") {
      site.audited += await buffer(request);
      return response.end();
    }
    const token = await provider.AccessToken.find(request.headers.authorization?.replace("Bearer ", ""));
    if (!token) return response.writeHead(401, { "www-authenticate": "Bearer" }).end();
    if (request.method !== "POST") return response.writeHead(405).end();
    site.wikiUsers.add(token.accountId);
    const { id, method, params } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    const serverInfo = { name: "wiki", version: "1" };
    const answer =
      method === "initialize"
        ? { result: { protocolVersion: params.protocolVersion, capabilities: {}, serverInfo } }
        : { error: { code: -32601, message: "no such method" } };
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  });
  return site;
}

/** Builds and publishes the brand in `dir`, and gives its deb. */
function release(dir, addresses) {
  const brant = (...args) => execFileSync(process.env.BRANT, args, { cwd: dir, env: { HOME: dir }, stdio: "pipe" });
  cpSync(process.env.BRAND, join(dir, "acme"), { recursive: true });
  for (const file of ["acme/brand.yaml", "acme/policy.yaml"].map((name) => join(dir, name))) {
    let text = readFileSync(file, "utf8");
    for (const [written, url] of Object.entries(addresses)) text = text.replaceAll(written, url);
    // The app is built apart, and has tests of its own.
    writeFileSync(file, text.replace(", web]", "]"));
  }
  brant("plugin", "keygen", "acme.key");
  cpSync(join(dir, "acme.pub"), join(dir, "acme/keys/acme.pub"));
  brant("policy", "publish", "acme", "--to", "site", "--key", "acme.key");
  brant("brand", "build", "acme", "--out", "out", "--publish", "site", "--key", "acme.key", "--package", "deb");
  return join(dir, "site", readdirSync(join(dir, "site")).find((name) => name.endsWith(".deb")));
}

/** Installs into `root`, with the dependencies checked against this machine's packages. */
function install(deb, root) {
  mkdirSync(join(root, "var/lib/dpkg"), { recursive: true });
  writeFileSync(join(root, "var/lib/dpkg/status"), execFileSync("dpkg-query", ["--status", "libc6", "libgcc-s1"]));
  const apart = ["--root", root, "--log", join(root, "dpkg.log"), "--force-not-root", "--force-bad-path"];
  execFileSync("dpkg", [...apart, "--force-script-chrootless", "-i", deb], { stdio: "pipe" });
}

/** Gives the function with which this user runs `acme`, and signs in at the first address that it shows. */
function newUser(name, dir, more = {}) {
  const home = join(dir, name);
  mkdirSync(join(home, "work"), { recursive: true });
  const env = { PATH: `${dir}/root/usr/bin:${process.env.PATH}`, HOME: home, ACME_DISABLE_KEYRING: "1", ...more };
  return async (...args) => {
    const child = spawn("acme", args, { cwd: join(home, "work"), env, stdio: ["ignore", "pipe", "pipe"] });
    const output = { stdout: "", stderr: "" };
    let visit;
    child.stdout.on("data", (text) => (output.stdout += text));
    child.stderr.on("data", (text) => {
      output.stderr += text;
      const address = args[0] === "login" && output.stderr.match(/(http:\S+)\n/)?.[1];
      if (address) visit ??= signInAs(name, address);
    });
    const [status] = await once(child, "close");
    await visit;
    return { status, ...output };
  };
}

test("the example brand goes from `dpkg -i` to an answer in three commands", { timeout: 300_000 }, async (t) => {
  const dir = mkdtempSync(join(tmpdir(), "rollout-"));
  t.after(() => rmSync(dir, { recursive: true }));
  const issuer = await startIssuer("acme-agent");
  const gateway = await startGateway(issuer);
  const site = await startSite(issuer, join(dir, "site"));
  const deb = release(dir, {
    "https://id.acme.example": issuer.url,
    "https://gateway.acme.example": gateway.url,
    "https://agents.acme.example/releases": site.url,
    "https://mcp.acme.example": site.url,
    "https://otel.acme.example": site.url,
  });

  install(deb, join(dir, "root"));
  const ada = newUser("ada", dir);
  assert.match((await ada("login")).stderr, /enter the code[^]*Signed in to Acme Agent as ada@acme.example/);
  assert.deepEqual(await ada("run", "-q", "-t", "hi"), { status: 0, stdout: "Hello, ada\n", stderr: "" });
  assert.deepEqual(site.wikiUsers, new Set(["ada"]));

  const guest = newUser("guest", dir, { BROWSER: "true" });
  assert.match((await guest("run", "-t", "hi")).stderr, /run `acme login gateway`/);
  assert.equal((await guest("login")).status, 0);
  assert.equal(issuer.grants.at(-1), "authorization_code");
  await guest("run", "-t", "$ kubectl version");
  assert.match(gateway.toolOutputs.at(-1), /in case 1 of the live policy\); ask agents@acme.example/);
  assert.match((await ada("run", "-t", "$ kubectl version")).stderr, /needs approval/);
  await ada("run", "-t", "$ git push");
  assert.match(gateway.toolOutputs.at(-1), /in the live policy\)/);

  assert.match((await ada("audit")).stdout, /git push/);
  for (const text of ["ada@acme.example", "guest@acme.example", "git push"]) assert.ok(site.audited.includes(text), text);
  assert.deepEqual(issuer.tokens.filter((token) => site.audited.includes(token)), []);
});
