import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { get } from "node:http";
import { after, test } from "node:test";
import { App, launch } from "./support/app";
import { end, eventually, Home } from "./support/home";
import { KEY } from "./support/model";

const browser = await launch();
after(() => browser.close());

test("another brand asks for the key of its provider, and has its own name, logo and colour on every page", async (t) => {
  const home = await Home.make(t, "acme");
  const provider = { name: "inhouse", engine: "openai", base_url: home.modelUrl, api_key_env: "INHOUSE_KEY" };
  home.write(".config/acme/custom_providers/inhouse.json", JSON.stringify(provider));
  home.write(".config/acme/config.yaml", "provider: inhouse\nmodel: test-model\n");
  const app = await App.open(t, browser, home);
  const look = async (name: string) => {
    assert.doesNotMatch(await app.page.content(), /brant|goose/i, name);
    await app.look(`acme-${name}`);
  };
  await app.page.locator("input[name=INHOUSE_KEY]").fill(KEY);
  await look("first-run");
  await app.click("Continue");
  home.model.reply("OK");
  await app.click("Start");
  await app.box.waitFor();
  await look("new-chat");
  assert.equal(await app.page.title(), "New chat – Acme Agent");
  assert.match((await app.page.locator("html").getAttribute("style")) ?? "", /#d9480f/);
  const logo = Buffer.from(home.read("dist/share/acme/logo.svg")).toString("base64");
  assert.equal(await app.page.locator(".brand img").getAttribute("src"), `data:image/svg+xml;base64,${logo}`);

  await app.visit("Recipes");
  await app.sees("Release notes");
  await look("recipes");
  await app.visit("Extensions");
  await app.page.getByRole("switch", { name: /^memory/i, checked: false }).click();
  await app.page.getByRole("switch", { name: /^memory/i, checked: true }).waitFor();
  assert.match(home.read(".config/acme/config.yaml"), /memory/);
  await look("extensions");
  await app.visit("Plugins");
  await app.page.locator("summary", { hasText: /^developer/ }).click();
  await app.page.locator("details[open]").getByText(/^Sign/).waitFor();
  await look("plugins");
  await app.visit("Settings");
  await app.page.getByRole("link", { name: "Docs" }).waitFor();
  await look("settings");
  await app.page.getByRole("combobox", { name: "Appearance" }).selectOption("Dark");
  await app.page.reload();
  await app.page.locator("html[data-theme=dark] nav").waitFor();
});

test("the address lets one browser in, is on no command line, and ends with the command", async (t) => {
  const home = (await Home.make(t)).configure();
  home.standInForBrowser();
  const web = home.start(["web"]);
  const address = new URL(await web.firstLine);
  const signpost = await eventually(() => home.read("opened"));
  assert.equal(statSync(signpost).mode & 0o777, 0o600);
  const app = await App.open(t, browser, home, `file://${signpost}`);
  await app.box.waitFor();
  assert.doesNotMatch(app.page.url(), /ticket/);
  assert.equal(statSync(signpost, { throwIfNoEntry: false }), undefined);

  const second = await App.open(t, browser, home, address.href);
  await second.sees("This page is not connected");
  const status = (host: string) =>
    new Promise((resolve) => get(address, { headers: { host } }, (reply) => resolve(reply.resume().statusCode)));
  assert.deepEqual([await status(address.host), await status(`rebound.example:${address.port}`)], [200, 403]);
  assert.match(await (await fetch(new URL("/licences.txt", address))).text(), /^preact .*\(MIT\)$/m);
  await assert.rejects(home.run(["web", "--port", address.port]), /choose another with --port/);

  await end(web.child);
  await app.sees("The connection was lost");
});
