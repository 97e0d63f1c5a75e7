// A scratch home with a working folder and a model, and the host run inside it.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { KEY, listen, Model } from "./model";

/** How long a test waits for anything. */
export const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60_000);

export interface Cleanup {
  after(action: () => unknown): void;
}

export class Home {
  readonly dir = realpathSync(mkdtempSync(join(tmpdir(), "app-")));
  readonly model = new Model();
  modelUrl = "";
  program = resolve(process.env.BRANT_BIN ?? "../../../target/debug/brant");
  /** It reaches no keyring and no outside address. */
  readonly env: NodeJS.ProcessEnv = { PATH: process.env.PATH, HOME: this.dir, LANG: "C.UTF-8" };
  private name = "brant";
  private readonly children: ChildProcess[] = [];

  static async make(test: Cleanup, brand?: "acme") {
    const home = new Home();
    const server = await listen(home.model.answer);
    test.after(async () => {
      await Promise.all(home.children.map(end));
      server.close();
      rmSync(home.dir, { recursive: true, force: true, maxRetries: 10 });
    });
    home.modelUrl = server.url;
    home.env.OPENAI_HOST = server.url;
    home.set({ DISABLE_KEYRING: "1", OFFLINE: "1", RETRY_DELAY_MS: "1", PLUGIN_PATH: process.env.BRANT_PLUGIN_PATH });
    mkdirSync(home.path("work"));
    if (brand) await home.becomeAcme();
    return home;
  }

  /** The example brand's looks, without its gateway and its policy. */
  private async becomeAcme() {
    const plugins: { name: string; path: string }[] = JSON.parse(
      await this.run(["plugin", "list", "--format", "json"]),
    );
    for (const { name, path } of plugins.filter(({ name }) => /^(openai|developer|memory|web|desktop)$/.test(name))) {
      cpSync(path, this.path(`dist/share/acme/plugins/${name}.so`));
    }
    const example = "../../../branding/acme";
    const looks = readFileSync(`${example}/brand.yaml`, "utf8").split("\n\n")[0] ?? "";
    cpSync(example, this.path("dist/share/acme"), { recursive: true });
    this.write("dist/share/acme/brand.yaml", looks);
    cpSync(this.program, this.path("dist/bin/acme"));
    [this.name, this.program] = ["acme", this.path("dist/bin/acme")];
    this.set({ DISABLE_KEYRING: "1", OFFLINE: "1" });
  }

  /** Sets variables under the brand's prefix. */
  set(settings: NodeJS.ProcessEnv) {
    for (const [key, value] of Object.entries(settings)) this.env[`${this.name.toUpperCase()}_${key}`] = value;
  }

  /** Skips the first run. */
  configure(more = "") {
    this.env.OPENAI_API_KEY = KEY;
    this.write(`.config/${this.name}/config.yaml`, `provider: openai\nmodel: test-model\n${more}`);
    return this;
  }

  path = (relative: string) => join(this.dir, relative);

  read = (relative: string) => readFileSync(this.path(relative), "utf8");

  write(relative: string, text: string | Buffer, mode?: number) {
    mkdirSync(dirname(this.path(relative)), { recursive: true });
    writeFileSync(this.path(relative), text, { mode });
    return this.path(relative);
  }

  /** Puts a program on the PATH that only writes its argument to the file `opened`. */
  standInForBrowser() {
    this.write(
      "bin/xdg-open",
      '#!/bin/sh\nprintf %s "$1" >"$HOME/opening" && mv "$HOME/opening" "$HOME/opened"\n',
      0o755,
    );
    this.env.PATH = `${this.path("bin")}:${this.env.PATH}`;
  }

  async run(args: string[], program = this.program) {
    const running = promisify(execFile)(program, args, { cwd: this.path("work"), env: this.env, maxBuffer: 1 << 26 });
    running.child.stdin?.end();
    return (await running).stdout.trim();
  }

  /** Starts something that ends with the test. */
  start(args: string[], program = this.program) {
    const child = spawn(program, args, { cwd: this.path("work"), env: this.env, stdio: ["pipe", "pipe", "inherit"] });
    this.children.push(child);
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    return { child, firstLine: lines.next().then((line) => String(line.value)) };
  }
}

export async function end(child: ChildProcess) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill();
  await once(child, "exit");
}

/** Tries until `check` neither throws nor gives something false. */
export async function eventually<T>(check: () => T | Promise<T>) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await new Promise((resolve) => setTimeout(resolve, 100))) {
    try {
      const value = await check();
      if (!value) throw new Error(`never true: ${check}`);
      return value;
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}
