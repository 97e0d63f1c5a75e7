import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { App, launch } from "./support/app";
import { end, eventually, Home } from "./support/home";
import { startKeyring, withoutKeyring } from "./support/keyring";
import { gate, KEY, listen } from "./support/model";
import { CONFIG, edit, SECRETS, storeCampus, stored } from "./support/provider";

const browser = await launch();
after(() => browser.close());

test("a wrong key or header that is left changes nothing, and one that is confirmed can be removed", async (t) => {
  const home = storeCampus(await Home.make(t));
  const before = stored(home);
  const app = await App.open(t, browser, home);
  await edit(app, "Campus");
  await app.field("API key").fill("sk-wrong");
  await app.click("Continue");
  await app.sees(/could not be listed.*Wrong key/);
  await app.click("Go on anyway");
  await app.click("Start");
  await app.button("Use it anyway").waitFor();
  await app.look("setup-failed");
  await app.click("Back");
  await app.field("API key").fill("");
  await app.page.getByText("More settings").click();
  await app.field("Custom headers").fill("no header");
  await app.look("setup-keys");
  await app.button("Continue").dblclick();
  await app.sees(/must look like name=value/);
  await app.click("Leave things as they are");
  home.model.reply("Still here.");
  await app.say("Hello");
  await app.hears("Still here.");
  assert.deepEqual(stored(home), before);

  await edit(app, "Campus");
  await app.page.getByText("More settings").click();
  await app.field("Custom headers").fill("no header");
  await app.click("Continue");
  await app.click("Start");
  await app.click("Use it anyway");
  await eventually(() => home.read(SECRETS).includes("no header"));
  await edit(app, "Campus");
  await app.field("Remove the saved one: Custom headers").check();
  await app.click("Continue");
  home.model.reply("OK");
  await app.click("Start");
  await app.box.waitFor();
  assert.deepEqual(stored(home), before);
});

test("an emptied address goes, and the saved key follows only if the user says so", async (t) => {
  const home = await Home.make(t);
  const keys: unknown[] = [];
  const usual = await listen((request, response) => {
    keys.push(request.headers.authorization);
    request.headers.authorization = `Bearer ${KEY}`;
    home.model.answer(request, response);
  });
  t.after(usual.close);
  const app = await App.open(t, browser, storeCampus(home, usual.url));
  await edit(app, "Campus");
  await app.field("Address").fill("");
  await app.click("Continue");
  await app.sees(/The address has changed.*API key/);
  await app.look("setup-moved");
  assert.equal(keys.length, 0);
  await app.field("Send it to the new address").check();
  await app.click("Continue");
  await app.field("Model").waitFor();
  assert.deepEqual(keys.splice(0), [`Bearer ${KEY}`]);

  await app.click("Back");
  await app.field("API key").fill("sk-of-the-other");
  await app.click("Continue");
  home.model.reply("OK").reply("From the other.");
  await app.click("Start");
  await app.say("Hello");
  await app.hears("From the other.");
  assert.deepEqual([...new Set(keys)], ["Bearer sk-of-the-other"]);
  assert.equal(home.read(CONFIG), "provider: campus\nmodel: test-model\n");
});

test("nothing is saved for a user who leaves, goes back or reloads during the check", async (t) => {
  const home = storeCampus(await Home.make(t));
  const before = stored(home);
  const app = await App.open(t, browser, home);
  const sent: { id: number; method: string }[] = [];
  const answered = new Set<number>();
  app.page.on("websocket", (socket) => {
    socket.on("framesent", ({ payload }) => sent.push(JSON.parse(String(payload))));
    socket.on("framereceived", ({ payload }) => answered.add(JSON.parse(String(payload)).id));
  });
  await app.box.waitFor();
  await app.page.reload();
  for (const way of ["Leave things as they are", "Back", "reload"]) {
    const check = gate();
    const asked = home.model.requests.length;
    home.model.reply(check.passed, "OK");
    await edit(app, "Campus");
    await app.click("Continue");
    await app.field("Model").selectOption("other-model");
    await app.click("Start");
    await eventually(() => home.model.requests.length > asked);
    await (way === "reload" ? app.page.reload() : app.click(way));
    check.open();
    const { id = -1 } = sent.findLast(({ method }) => method === "_agent/providers/test") ?? {};
    if (way !== "reload") await eventually(() => answered.has(id));
    if (way !== "Leave things as they are") await app.click("Leave things as they are");
    await app.button("Model: test-model").waitFor();
  }
  assert.ok(!sent.some(({ method }) => method === "_agent/providers/set"));
  assert.deepEqual(stored(home), before);
});

test("a key or model that a variable overrides is said to be", async (t) => {
  const home = (await Home.make(t)).configure();
  home.set({ MODEL: "test-model" });
  const app = await App.open(t, browser, home);
  await edit(app, "OpenAI");
  await app.sees("overridden by environment variable OPENAI_API_KEY");
  await app.field("API key").fill(KEY);
  await app.look("setup-overridden");
  await app.click("Continue");
  await app.field("Model").selectOption("other-model");
  home.model.reply("OK");
  await app.click("Start");
  await app.sees("The API key that you chose is overridden by environment variable OPENAI_API_KEY");
  await app.sees("The model that you chose is overridden by environment variable BRANT_MODEL");
  await app.look("setup-saved");
  await app.click("Done");
  await app.button("Model: test-model").waitFor();
});

test("a brand with a locked address asks for its key once, and offers only what its policy allows", async (t) => {
  const home = await Home.make(t, "acme");
  delete home.env.OPENAI_HOST;
  const brand = "dist/share/acme/brand.yaml";
  const defaults = `defaults: {provider: openai, OPENAI_HOST: "${home.modelUrl}"}`;
  home.write(brand, `${home.read(brand)}\n${defaults}\npolicy: {locked: [OPENAI_HOST], models: [other-*]}\n`);
  const app = await App.open(t, browser, home);
  await app.field("API key").fill(KEY);
  assert.equal(await app.field("Address").isEditable(), false);
  await app.sees(/Locked: .*ask agents@acme.example/);
  await app.page.getByText("More settings").click();
  assert.equal(await app.field("Base URL").count(), 0);
  await app.look("setup-locked");
  await app.click("Continue");
  await app.field("Model").waitFor();
  assert.deepEqual(await app.field("Model").getByRole("option").allTextContents(), ["other-model", "Another…"]);
  await app.field("Model").selectOption("Another…");
  await app.field("The model's name").fill("test-model");
  await app.click("Start");
  await app.sees("`test-model` is not allowed by policy");
  assert.equal(await app.button("Use it anyway").count(), 0);
  await app.field("Model").selectOption("other-model");
  home.model.reply("OK");
  await app.click("Start");
  await app.box.waitFor();
  await app.page.reload();
  await app.button("Model: other-model").waitFor();
});

test("the first run ends when a terminal sets a provider up", async (t) => {
  const home = await Home.make(t);
  home.env.OPENAI_API_KEY = KEY;
  const app = await App.open(t, browser, home);
  await app.sees("Choose who provides");
  home.configure();
  await app.box.waitFor();
});

test("a chat's dialog marks the providers that are set up, and takes none without a key and no blank model", async (t) => {
  const home = storeCampus(await Home.make(t));
  home.env.OPENAI_HOST = home.modelUrl;
  home.env.OPENAI_API_KEY = KEY;
  const keyless = { display_name: "Lab", engine: "openai", base_url: home.modelUrl, api_key_env: "LAB_API_KEY" };
  home.write(".config/brant/custom_providers/lab.json", JSON.stringify(keyless));
  const app = await App.open(t, browser, home);
  await app.click("Model: test-model");
  const ready = app.page.locator("optgroup[label='Set up'] option");
  await ready.first().waitFor({ state: "attached" });
  assert.deepEqual(await ready.allTextContents(), ["Campus", "OpenAI"]);
  await app.field("Model").selectOption("Another…");
  await app.field("The model's name").fill("  ");
  await app.click("Use this model");
  await app.page.locator("dialog input:invalid").waitFor();
  await app.field("Provider").selectOption("OpenAI");
  await app.field("Model").selectOption("other-model");
  await app.click("Use this model");

  await app.click("Model: other-model");
  await app.field("Provider").selectOption("Lab");
  await app.sees("Lab is not set up yet");
  assert.ok(await app.button("Use this model").isDisabled());
  await app.look("model-without-key");
  await app.visit("Set up Lab");
  await app.page.locator("input[name=LAB_API_KEY]").waitFor();
});

test("a key goes to the system keyring and no file, outlasts a restart and a failed trial, and is removed", {
  skip: withoutKeyring,
}, async (t) => {
  const home = await Home.make(t);
  const keyring = await startKeyring(t, home);
  const web = home.start(["web", "--no-open", "--until-stdin-closes"]);
  const first = await App.open(t, browser, home, await web.firstLine);
  await first.click(/^OpenAI/);
  await first.field("API key").fill(KEY);
  await first.click("Continue");
  home.model.reply("OK").reply("Let in.");
  await first.click("Start");
  await first.box.waitFor();
  assert.deepEqual(await keyring(), { OPENAI_API_KEY: KEY });
  await first.page.close();
  await end(web.child);

  const app = await App.open(t, browser, home);
  await edit(app, "OpenAI");
  await app.field("API key").fill("sk-wrong");
  await app.click("Continue");
  await app.click("Go on anyway");
  await app.click("Start");
  await app.button("Use it anyway").waitFor();
  await app.click("Leave things as they are");
  await app.say("Hello");
  await app.hears("Let in.");
  assert.deepEqual(await keyring(), { OPENAI_API_KEY: KEY });
  const files = readdirSync(home.dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((file) => join(file.parentPath, file.name));
  assert.ok(paths.includes(home.path(CONFIG)));
  assert.deepEqual(
    paths.filter((path) => [KEY, "sk-wrong"].some((key) => readFileSync(path).includes(key))),
    [],
  );

  await app.visit("Settings");
  await app.sees("Saved in the system keyring");
  await app.click("Remove API key");
  await app.click("Remove");
  await app.button("Remove API key").waitFor({ state: "detached" });
  assert.deepEqual(await keyring(), {});
});
