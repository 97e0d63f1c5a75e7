import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { signInAs, startGateway, startIssuer } from "./servers.mjs";

const STORE = ".config/brant/secrets.yaml";

/** New servers, and a home in which the provider is installed. */
async function setUp(t) {
  const issuer = await startIssuer();
  const gateway = await startGateway(issuer);
  const home = mkdtempSync(join(tmpdir(), "sign-in-"));
  t.after(() => rmSync(home, { recursive: true }));
  const cwd = join(home, "work");
  mkdirSync(cwd);
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    BROWSER: "true",
    BRANT_DISABLE_KEYRING: "1",
    BRANT_OFFLINE: "1",
    BRANT_LOG_FILE: join(home, "log"),
    BRANT_PROVIDER: "acme",
    ACME_HOST: gateway.url,
    ACME_ISSUER: issuer.url,
  };

  /** With `user`, that user signs in at the first address that it shows. */
  async function brant(args, user) {
    const child = spawn(process.env.BRANT, args, { cwd, env, stdio: ["ignore", "pipe", "pipe"], signal: t.signal });
    const output = { stdout: "", stderr: "" };
    let visit;
    child.stdout.on("data", (text) => (output.stdout += text));
    child.stderr.on("data", (text) => {
      output.stderr += text;
      const address = output.stderr.match(/(http:\S+)\n/)?.[1];
      if (user && address) visit ??= signInAs(user, address);
    });
    const [status] = await once(child, "close");
    return { status, page: await visit, ...output };
  }

  async function ok(args, user) {
    const output = await brant(args, user);
    assert.equal(output.status, 0, output.stderr);
    return output;
  }

  assert.match((await ok(["plugin", "install", "--yes", process.env.PLUGIN])).stdout, /installed, isolated/);
  return { issuer, gateway, home, env, brant, ok };
}

const ask = (task = "hi") => ["run", "-q", "-t", task];

describe("an isolated provider from the scaffold", { concurrency: true, timeout: 100_000 }, () => {
  test("signs in by device code, and out again", async (t) => {
    const { issuer, brant, ok } = await setUp(t);
    assert.match((await brant(ask())).stderr, /run `brant login acme`/);
    const login = await ok(["login", "--device"], "ada");
    assert.match(login.stderr, /enter the code [A-Z]{4}-[A-Z]{4}/);
    assert.deepEqual(issuer.grants, ["urn:ietf:params:oauth:grant-type:device_code"]);
    assert.equal((await ok(ask())).stdout, "Hello, ada\n");

    const [access, refresh] = issuer.tokens;
    assert.ok(await issuer.provider.RefreshToken.find(refresh));
    await ok(["logout"]);
    assert.equal(await issuer.provider.RefreshToken.find(refresh), undefined);
    assert.equal(await issuer.provider.AccessToken.find(access), undefined);
    assert.equal((await brant(ask())).status, 1);
  });

  test("signs in by PKCE, and 20 processes outlive the token with one refresh", async (t) => {
    const { issuer, ok } = await setUp(t);
    issuer.lifetime = 1;
    assert.equal((await ok(["login"], "grace")).page, "You can close this tab.");
    issuer.lifetime = 3600;
    await sleep(2000);

    const runs = await Promise.all(Array.from({ length: 20 }, () => ok(ask())));
    assert.deepEqual(new Set(runs.map((run) => run.stdout)), new Set(["Hello, grace\n"]));
    assert.deepEqual(issuer.grants, ["authorization_code", "refresh_token"]);
    assert.deepEqual(issuer.refusals, []);
    const [, first, , , second] = issuer.tokens;
    assert.notEqual(first, second, "the refresh token has rotated");
  });

  test("leaves no token where a tool can read it", async (t) => {
    const { issuer, gateway, home, brant, ok } = await setUp(t);
    await ok(["login"], "ada");
    const task = ask(`$ cat ~/${STORE}`);
    assert.match((await brant(task)).stderr, /needs approval.*holds credentials/);
    // A user who allows that read still has the sandbox, and without one, the masks.
    writeFileSync(join(home, ".config/brant/permission.yaml"), `user: {always_allow: ["read(${join(home, STORE)})"]}`);
    await ok([...task, "--debug", "--sandbox", "workspace"]);
    await ok([...task, "--debug"]);
    const [sandboxed, free] = gateway.toolOutputs;
    assert.equal(gateway.toolOutputs.length, 2);
    assert.doesNotMatch(sandboxed, /sign-in\/acme/);
    assert.match(free, /sign-in\/acme.*\[redacted:/);

    const hasToken = (text) => issuer.tokens.some((token) => text.includes(token));
    assert.deepEqual(gateway.toolOutputs.filter(hasToken), []);
    const entries = readdirSync(home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    const files = entries.map((entry) => join(entry.parentPath, entry.name));
    const withToken = files.filter((file) => hasToken(readFileSync(file))).map((file) => relative(home, file));
    assert.deepEqual(withToken, [STORE]);
    assert.equal(statSync(join(home, STORE)).mode & 0o777, 0o600);

    await ok(["plugin", "remove", "acme"]);
    assert.ok(!hasToken(readFileSync(join(home, STORE))));
  });

  test("beside it, a provider file signs in with a client's secret", async (t) => {
    const { issuer, gateway, home, env, ok } = await setUp(t);
    const oauth = { issuer: issuer.url, flow: "client_credentials", client_id: "robot", client_secret: "${SECRET}" };
    const folder = join(home, ".config/brant/custom_providers");
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "robot.json"), JSON.stringify({ engine: "openai", base_url: gateway.url, oauth }));
    env.SECRET = "r0bot secret/+:%";
    assert.equal((await ok([...ask(), "--provider", "robot", "--model", "default"])).stdout, "Hello, robot\n");
  });
});
