import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, test } from "node:test";
import { App, launch } from "./support/app";
import { eventually, Home } from "./support/home";
import { agree, callInNewChat, dialog, fillNotesServer, NOTES_TOKEN } from "./support/managing";
import { API_KEY, startTracker } from "./support/tracker-server";

const browser = await launch();
after(() => browser.close());

const CONFIG = ".config/brant/config.yaml";
const SECRETS = ".config/brant/secrets.yaml";

const row = (app: App, name: string) => app.page.getByRole("row").filter({ has: app.field(`${name} in new chats`) });

async function fillAddress(app: App, address: string) {
  await app.click("Add a server");
  await app.field("Name").fill("tracker");
  await app.page.getByRole("radio", { name: "An address" }).check();
  await app.field("Address").fill(address);
}

test("a server is tried before anything is stored, and is removed with its secret", async (t) => {
  const home = (await Home.make(t)).configure();
  const app = await App.open(t, browser, home);
  await app.visit("Extensions");
  const other = await app.anotherTab();
  const before = home.read(CONFIG);
  await fillNotesServer(app, "wrong-token-1234");
  await app.click("Add");
  const failure = dialog(app, "Add an MCP server").getByRole("alert");
  assert.match(await failure.innerText(), /The token .* is refused/);
  assert.doesNotMatch(await failure.innerText(), /wrong-token/);
  await app.look("server-failure");
  assert.deepEqual([home.read(CONFIG), existsSync(home.path(SECRETS))], [before, false]);

  await app.field("Variable 1: value").fill(NOTES_TOKEN);
  await app.page.keyboard.press("Enter");
  await app.sees("It works, and new chats have its 1 tool.");
  await app.look("server-added");
  await app.click("Done");
  await row(other, "notes").getByText("notes-server.js").waitFor();
  assert.doesNotMatch(home.read(CONFIG), new RegExp(NOTES_TOKEN));
  assert.equal(home.read(SECRETS), `MCP_NOTES_NOTES_TOKEN: ${NOTES_TOKEN}\n`);
  assert.match(await callInNewChat(app, home, "notes__latest"), /Buy more oat milk/);

  await other.click("Remove notes");
  await other.look("server-remove");
  await agree(other, "Remove notes?", "Remove");
  await row(other, "notes").waitFor({ state: "detached" });
  assert.equal(home.read(CONFIG), before);
  assert.doesNotMatch(home.read(SECRETS), /NOTES/);
});

test("a header reaches the server from the secret store", async (t) => {
  const home = (await Home.make(t)).configure();
  const tracker = await startTracker(t);
  const app = await App.open(t, browser, home);
  await app.visit("Extensions");
  await fillAddress(app, tracker.keyedAddress);
  await app.click("Add a header");
  await app.field("Header 1: name").fill("X-Api-Key");
  await app.field("Header 1: value").fill(API_KEY);
  await app.look("server-address");
  await app.click("Add");
  await app.click("Done");
  assert.doesNotMatch(home.read(CONFIG), new RegExp(API_KEY));
  assert.match(await callInNewChat(app, home, "tracker__open_tickets"), /17 tickets are open/);
});

test("a server's row shows its command without secrets, and its error", async (t) => {
  const home = (await Home.make(t)).configure();
  const app = await App.open(t, browser, home);
  await app.visit("Extensions");
  await app.click("Add a server");
  await app.field("Name").fill("broken");
  await app.field("Command").fill("no-such-program --api-key hunter2hunter2 --port 80");
  await app.click("Add");
  await app.click("Add it anyway");
  await app.click("Done");
  assert.match(await row(app, "broken").locator("code").innerText(), /^no-such-program --api-key \S+ --port 80$/);
  await app.click("Check broken");
  await row(app, "broken").getByRole("alert").getByText("no-such-program").waitFor();
  assert.doesNotMatch(await app.page.locator("main").innerText(), /hunter2/);
  await app.look("server-row");

  await app.visit("New chat");
  await app.click("Extensions");
  await app.field("broken in this chat").click();
  await row(app, "broken").getByRole("alert").getByText("no-such-program").waitFor();
});

test("a row stays in its place when it is switched, and a double click switches it alone", async (t) => {
  const home = (await Home.make(t)).configure();
  const app = await App.open(t, browser, home);
  await app.visit("Extensions");
  const switches = app.page.getByRole("switch");
  await switches.first().waitFor();
  const states = () => switches.evaluateAll((all) => all.map((it) => [it.ariaLabel, it.ariaChecked]));
  const [[name, wasOn] = [], ...others] = await states();
  await switches.first().dblclick();
  await app.page.getByRole("switch", { name: String(name), checked: wasOn !== "true" }).waitFor();
  assert.deepEqual(await states(), [[name, String(wasOn !== "true")], ...others]);
});

test("a server with OAuth is signed in to once, and that outlasts a restart", async (t) => {
  const home = (await Home.make(t)).configure();
  home.standInForBrowser();
  const tracker = await startTracker(t);
  const app = await App.open(t, browser, home);
  const link = () => dialog(app, "Sign in to tracker").getByRole("link");
  await app.visit("Extensions");
  await fillAddress(app, tracker.address);
  await app.click("Add");
  await dialog(app, "Sign in to tracker").getByRole("button", { name: "Cancel" }).click();
  await app.button("Add").waitFor();
  assert.doesNotMatch(home.read(CONFIG), /tracker/);

  tracker.steps.length = 0;
  await app.click("Add");
  const address = String(await link().getAttribute("href"));
  assert.equal(new URL(address).searchParams.get("code_challenge_method"), "S256");
  await eventually(() => home.read("opened") === address);
  await app.look("server-sign-in");
  await link().click();
  await app.click("Done");
  assert.match(await callInNewChat(app, home, "tracker__open_tickets"), /17 tickets are open/);

  await app.restart(home);
  assert.match(await callInNewChat(app, home, "tracker__open_tickets"), /17 tickets are open/);
  assert.deepEqual(tracker.steps, ["/register", "/authorize", "/token"]);

  await app.visit("Extensions");
  await app.click("Sign out of tracker");
  await app.sees("Signed out.");
  assert.doesNotMatch(home.read(SECRETS), /MCP_OAUTH/);
  await app.click("Check tracker");
  await link().click();
  await app.sees("It works, with 1 tool.");
  assert.match(home.read(SECRETS), /MCP_OAUTH/);
  await app.click("Remove tracker");
  await agree(app, "Remove tracker?", "Remove");
  await eventually(() => !home.read(SECRETS).includes("MCP_OAUTH"));
});
