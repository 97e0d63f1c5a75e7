import assert from "node:assert/strict";
import { appendFileSync, chmodSync } from "node:fs";
import { after, test } from "node:test";
import { App, launch } from "./support/app";
import { Home } from "./support/home";
import { agree, callInNewChat, dialog } from "./support/managing";
import { Publisher } from "./support/publisher";

const browser = await launch();
after(() => browser.close());

const row = (app: App, name = "words") =>
  app.page.locator("details", { has: app.page.getByText(name, { exact: true }) });
const shows = (app: App, text: string) => row(app).locator("summary").getByText(text, { exact: true }).waitFor();
const count = (app: App, home: Home) => callInNewChat(app, home, "words__count_words", { text: "one two three" });

async function listed(home: Home) {
  const rows: { name: string; version: string; path: string; trusted: boolean }[] = JSON.parse(
    await home.run(["plugin", "list", "--format", "json"]),
  );
  return rows.find(({ name }) => name === "words");
}

test("a plugin is updated with its new needs shown, rolled back, disabled and removed, and another tab follows", async (t) => {
  const home = (await Home.make(t)).configure("extensions: {words: true}\n");
  const publisher = await Publisher.make(t);
  await publisher.publish("1.0.0");
  await home.run(["plugin", "index", "add", "team", publisher.index, "--key", publisher.key]);
  await home.run(["plugin", "install", "words"]);
  await publisher.publish("2.0.0", { read: ["$WORKSPACE"] });
  const app = await App.open(t, browser, home);
  await app.visit("Plugins");
  const other = await app.anotherTab();
  await shows(other, "1.0.0");

  await app.click("Check for updates");
  await row(app).locator("summary").click();
  await app.button("Update words").waitFor();
  await app.look("plugin-updates");
  await app.click("Update words");
  const changes = app.page.getByRole("region", { name: "What changes" }).getByRole("listitem");
  assert.equal(await changes.innerText(), "new needs: read $WORKSPACE");
  await dialog(app, "Update words?")
    .getByText(/^the key \w+, which is not a trusted publisher's$/)
    .waitFor();
  await app.look("plugin-update");
  assert.equal((await listed(home))?.version, "1.0.0");
  await agree(app, "Update words?", "Update");
  await app.sees("There is nothing to update.");
  await shows(other, "2.0.0");
  assert.match(await count(app, home), /3 words by 2\.0\.0/);

  await row(other).locator("summary").click();
  await other.click("Roll back");
  await other.sees("a downgrade: 1.0.0 is older than the 2.0.0 that is installed");
  await agree(other, "Roll back words?", "Roll back");
  await other.button("Use 2.0.0").waitFor();
  assert.match(await count(app, home), /3 words by 1\.0\.0/);

  await app.visit("Plugins");
  await other.click("Disable");
  await agree(other, "Disable words?", "Disable");
  await shows(app, "Disabled");
  await other.click("Enable");
  await agree(other, "Enable words?", "Enable");
  await shows(app, "Isolated");

  await other.click("Remove");
  await dialog(other, "Remove words?").getByText("Signed by").waitFor();
  await other.look("plugin-remove");
  await agree(other, "Remove words?", "Remove");
  await app.sees("You have installed none yet.");
  assert.equal(await listed(home), undefined);
  assert.match(home.read(".config/brant/config.yaml"), /false/);
});

test("a file that changes after it was shown is not installed until it has been shown again", async (t) => {
  const home = (await Home.make(t)).configure();
  const publisher = await Publisher.make(t);
  const app = await App.open(t, browser, home);
  await app.visit("Plugins");
  await app.visit("Find plugins");
  await app.field("File or address").fill(home.path("nothing.so"));
  await app.click("Review");
  await dialog(app, "Install nothing.so?").getByRole("alert").getByText("nothing.so").waitFor();
  assert.equal(await app.button("Install").isDisabled(), true);
  await app.click("Cancel");

  await app.field("File or address").fill(await publisher.build("1.0.0"));
  await app.click("Review");
  await app.sees("words 1.0.0");
  await publisher.build("1.0.0", { write: ["~/"] });
  await app.click("Install");
  await app.sees("this has changed since it was shown");
  await dialog(app, "Install words.so?").getByText("Writes").waitFor();
  // The second click of a double click.
  await app.button("Install").hover();
  await app.page.mouse.down({ clickCount: 2 });
  await app.page.mouse.up({ clickCount: 2 });
  assert.equal(await listed(home), undefined);

  await app.page.getByRole("checkbox", { name: /^Trust this file/ }).check();
  await app.sees("trusted: in the host's process");
  await agree(app, "Install words.so?", "Install");
  assert.equal((await listed(home))?.trusted, true);
});

test("the page follows a terminal, a distrusted publisher and a changed file", async (t) => {
  const home = (await Home.make(t)).configure();
  const publisher = await Publisher.make(t);
  const app = await App.open(t, browser, home);
  await app.visit("Plugins");
  await app.sees("You have installed none yet.");
  await home.run(["plugin", "install", await publisher.build("1.0.0")]);
  await shows(app, "Isolated");
  await home.run(["plugin", "trust", publisher.keyFile]);
  await shows(app, "Trusted");
  await home.run(["plugin", "isolate", "words"]);
  await shows(app, "Isolated");
  await home.run(["plugin", "isolate", "words", "--off"]);
  await shows(app, "Trusted");

  await app.click("Distrust team");
  await app.sees("words 1.0.0 runs isolated");
  await app.look("plugin-distrust");
  await agree(app, "Distrust team?", "Distrust");
  await shows(app, "Isolated");
  await home.run(["plugin", "trust", publisher.keyFile]);
  await shows(app, "Trusted");

  const path = String((await listed(home))?.path);
  chmodSync(path, 0o644);
  appendFileSync(path, "x");
  await shows(app, "Cannot run");
  await row(app).locator("summary").click();
  await app.sees("the file has changed since it was installed");
  await app.look("plugin-changed");
});

test("a search narrows and outlasts a reload, a bundle comes and goes, and an index is removed", async (t) => {
  const home = (await Home.make(t)).configure();
  const publisher = await Publisher.make(t);
  await publisher.publish("1.0.0");
  await publisher.publishBundle("house");
  const app = await App.open(t, browser, home);
  await app.visit("Plugins");
  await app.visit("Find plugins");
  await app.button("Add an index").waitFor();
  await home.run(["plugin", "index", "add", "team", publisher.index, "--key", publisher.key]);
  await app.button("Install words").waitFor();
  await app.field("Search the indexes").pressSequentially("house style");
  await app.button("Install words").waitFor({ state: "detached" });
  await app.page.reload();
  assert.equal(await app.field("Search the indexes").inputValue(), "house style");

  await app.click("Install house");
  await dialog(app, "Install house?").getByText("skills").waitFor();
  await agree(app, "Install house?", "Install");
  assert.match(home.read(".agents/plugins/house/skills/style/SKILL.md"), /Be brief/);
  await app.click("Remove the index team");
  await agree(app, "Remove the index team?", "Remove");
  await app.sees("An index is a signed list of plugins.");

  await app.visit("Your plugins");
  await row(app, "house").locator("summary").click();
  await app.click("Remove");
  await agree(app, "Remove house?", "Remove");
  await app.sees("You have installed none yet.");
});
