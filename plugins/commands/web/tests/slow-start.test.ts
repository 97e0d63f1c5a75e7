// What the user does while a new chat's session is still starting.
import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { after, type TestContext, test } from "node:test";
import { App, launch } from "./support/app";
import { eventually, Home } from "./support/home";

const browser = await launch();
after(() => browser.close());

/** Its sessions wait for an MCP server while they are held. */
async function begin(t: TestContext) {
  const home = await Home.make(t);
  const script = 'while [ -e "$0" ]; do touch "$0.seen"; sleep 0.05; done; exec "$@"';
  const server = [process.execPath, `${import.meta.dirname}/support/mcp-server.js`];
  const slow = { type: "stdio", cmd: "sh", args: ["-c", script, home.path("held"), ...server] };
  home.configure(`extensions: ${JSON.stringify({ slow })}\n`);
  for (const folder of ["alpha", "beta"]) home.write(`${folder}/readme.txt`, "");
  const app = await App.open(t, browser, home);
  await app.button("Mode: Auto").waitFor();
  async function hold(action: () => Promise<unknown>) {
    rmSync(home.path("held.seen"), { force: true });
    home.write("held", "");
    await action();
    await eventually(() => existsSync(home.path("held.seen")));
  }
  return { home, app, hold, release: () => rmSync(home.path("held")) };
}

test("a message runs in the folder and the mode that were chosen last, even if the user goes elsewhere", async (t) => {
  const { home, app, hold, release } = await begin(t);
  await app.chooseMode("Approve");
  home.model.reply({ tool: "shell", input: { command: "touch made" } }).reply("Made.");
  await hold(() => app.chooseFolder(home.path("alpha")));
  await app.chooseFolder(home.path("beta"));
  await app.button("Folder: beta").waitFor();
  await app.say("Make a file");
  await app.sees("This will be sent once the chat has started");
  await app.visit("Settings");
  release();
  await app.visit(/^Make a file Needs you/);
  await app.click("Allow");
  await app.hears("Made.");
  assert.ok(existsSync(home.path("beta/made")));
});

test("nothing is sent if the mode or the message is no longer the one that the user saw", async (t) => {
  const { home, app, hold, release } = await begin(t);
  await home.run(["config", "set", "mode", "approve"]);
  await app.button("Mode: Approve").waitFor();
  await hold(() => home.run(["config", "set", "mode", "auto"]));
  await app.say("Make a file");
  release();
  await app.sees("Nothing was sent, as the mode has changed");
  await app.holds("Make a file");

  await hold(() => app.chooseFolder(home.path("alpha")));
  await app.click("Send");
  await app.box.fill("Make no file");
  release();
  await app.sees("Nothing was sent, as you changed the message");

  await hold(() => app.chooseFolder(home.path("beta")));
  await app.box.press("Enter");
  await app.click("Do not send");
  release();
  await app.chooseMode("Chat");
  await app.holds("Make no file");
  assert.equal(home.model.requests.length, 0);
});

test("a reload while a recipe starts leaves no draft without its task", async (t) => {
  const { home, app, hold, release } = await begin(t);
  home.write("work/make.yaml", "title: Maker\ndescription: Makes\nprompt: Make a file\n");
  home.model.reply("Made.");
  await app.visit("Recipes");
  await app.visit(/^Maker/);
  await hold(() => app.click("Start"));
  await app.page.reload();
  release();
  await app.click("Start");
  await app.hears("Made.");
  assert.match(home.model.heard, /Make a file/);
  await eventually(async () => (await app.page.getByRole("link", { name: /Draft/ }).count()) === 0);
});

test("a draft stays in its folder when its text is replaced", async (t) => {
  const { home, app } = await begin(t);
  home.model.reply("Hello.");
  await app.chooseFolder(home.path("beta"));
  await app.say("Greetings");
  await app.hears("Hello.");
  await app.restart(home);
  await app.box.fill("For work");
  await app.visit(/^Greetings/);
  await app.button("Mode: Auto").waitFor();
  await app.visit("New chat");
  await app.holds("For work");
  await app.box.fill("");
  await app.box.fill("Still for work");
  await app.page.getByRole("link", { name: "Still for work Draft · work" }).waitFor();
});
