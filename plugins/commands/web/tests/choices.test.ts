// What the user has chosen, typed or attached holds until it is sent or discarded.
import assert from "node:assert/strict";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { after, test } from "node:test";
import { App, launch } from "./support/app";
import { eventually, Home } from "./support/home";

const browser = await launch();
after(() => browser.close());

const NOTES = { name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("The heron flies at nine") };
const storedDrafts = (home: Home) => readdirSync(home.path(".local/state/brant/chat-drafts"));

test("a new chat keeps its mode, model and draft through another folder, other pages, a reload and a restart", async (t) => {
  const home = (await Home.make(t)).configure();
  home.write("beta/readme.txt", "");
  const app = await App.open(t, browser, home);
  await app.chooseMode("Approve");
  await app.chooseModel("other-model");
  await app.box.fill("Make a file");
  await app.page.locator("input[type=file]").setInputFiles(NOTES);
  await app.click("Extensions");
  await app.page.getByRole("switch", { name: /^memory.* in this chat/i, checked: false }).click();
  await app.page.getByRole("switch", { name: /^memory.* in this chat/i, checked: true }).waitFor();
  await app.click("Close");
  await app.chooseFolder(home.path("beta"));

  const isAsChosen = async () => {
    for (const name of ["Folder: beta", "Mode: Approve", "Model: other-model", "Remove notes.txt"]) {
      await app.button(name).waitFor();
    }
    await app.holds("Make a file");
  };
  await isAsChosen();
  await app.visit("Settings");
  await app.page.goBack();
  await isAsChosen();
  await app.visit("Recipes");
  await app.visit("New chat");
  await isAsChosen();
  await app.page.reload();
  await isAsChosen();
  await app.restart(home);
  await isAsChosen();
  await app.page.getByRole("link", { name: /^Make a file Draft/ }).waitFor();
  await app.look("draft");

  home.model.reply({ tool: "shell", input: { command: "touch made" } }).reply("Made.");
  await app.click("Send");
  await app.page.getByRole("region", { name: "Approval" }).waitFor();
  assert.ok(!existsSync(home.path("beta/made")));
  await app.click("Allow");
  await app.hears("Made.");
  assert.ok(existsSync(home.path("beta/made")));
  assert.match(home.model.heard, /other-model.*memory__.*The heron flies at nine/);

  await app.visit("New chat");
  await app.button("Mode: Auto").waitFor();
  await app.holds("");
  assert.equal(await app.page.getByRole("link", { name: /Draft/ }).count(), 0);
});

test("a chat keeps its draft and a looser mode over a restart, gives way to a stricter config, and takes both with it when deleted", async (t) => {
  const home = (await Home.make(t)).configure("mode: approve\n");
  home.model.reply("Hello.");
  const app = await App.open(t, browser, home);
  await app.say("Greetings");
  await app.hears("Hello.");
  await app.chooseMode("Auto");
  await app.page.locator("input[type=file]").setInputFiles(NOTES);
  await app.button("Remove notes.txt").waitFor();
  await app.box.fill("Half a thought");
  await app.page.reload();
  await app.holds("Half a thought");

  await app.restart(home);
  await app.visit(/^Greetings/);
  await app.holds("Half a thought");
  for (const name of ["Mode: Auto", "Remove notes.txt"]) await app.button(name).waitFor();
  assert.doesNotMatch(await home.run(["session", "export", "--name", "Greetings", "--format", "json"]), /Half a/);

  home.configure("mode: chat\n");
  await app.restart(home);
  await app.visit(/^Greetings/);
  await app.holds("Half a thought");
  await app.button("Mode: Chat").waitFor();
  await app.click("Delete");
  await app.page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await app.sees("What shall we work on?");
  assert.deepEqual(storedDrafts(home), []);
});

test("a draft is the same in every tab, follows the default mode unless one was chosen, and can be discarded", async (t) => {
  const home = (await Home.make(t)).configure();
  const app = await App.open(t, browser, home);
  await app.box.fill("Begun here");
  const other = await app.anotherTab();
  await other.holds("Begun here");
  await other.box.fill("Begun here, ended there");
  await app.holds("Begun here, ended there");
  await home.run(["config", "set", "mode", "plan"]);
  await app.button("Mode: Plan").waitFor();
  await other.chooseMode("Approve");
  await app.button("Mode: Approve").waitFor();

  await app.click("Discard");
  await app.look("discard");
  await app.page.getByRole("dialog").getByRole("button", { name: "Discard" }).click();
  await other.holds("");
  await other.button("Mode: Plan").waitFor();
  await eventually(() => storedDrafts(home).length === 0);
});

test("a recipe that has only instructions holds until the first message", async (t) => {
  const home = (await Home.make(t)).configure();
  home.write("work/poet.yaml", "title: Poet\ndescription: Rhymes\ninstructions: Answer in couplets.\n");
  home.model.reply("A rhyme in time.");
  const app = await App.open(t, browser, home);
  await app.visit("Recipes");
  await app.visit(/^Poet/);
  await app.click("Start");
  await app.box.waitFor();
  await app.visit("Schedules");
  await app.page.goBack();
  await app.page.getByRole("heading", { name: "Poet", level: 1 }).waitFor();
  await app.restart(home);
  await app.page.getByRole("heading", { name: "New chat" }).waitFor();
  await app.visit(/^Poet Draft/);
  await app.page.getByRole("heading", { name: "Poet", level: 1 }).waitFor();
  await app.say("Hello");
  await app.hears("A rhyme in time.");
  assert.match(home.model.heard, /Answer in couplets/);
});

test("a recipe waits for the review of its folder's settings, which shows them as they are", async (t) => {
  const home = (await Home.make(t)).configure();
  home.write("work/.brant/config.yaml", "mode: chat\n");
  home.write("work/make.yaml", "title: Maker\ndescription: Makes\nprompt: Make a file\n");
  home.model.reply({ tool: "shell", input: { command: "touch made" } });
  const app = await App.open(t, browser, home);
  await app.visit("Recipes");
  await app.visit(/^Maker/);
  await app.click("Start");
  await app.button("Mode: Auto").waitFor();
  await app.click("Review");
  await app.sees("mode: chat");
  assert.equal(await app.page.locator(".notices").textContent(), "");
  home.write("work/.brant/config.yaml", "mode: approve\n");
  await app.button("Trust them").dblclick({ delay: 100 });
  await app.sees("has changed; look at it again");
  await app.sees("mode: approve");
  await app.click("Trust them");
  await app.button("Mode: Approve").waitFor();
  assert.equal(home.model.requests.length, 0);
  await app.holds("Make a file");
  await app.click("Send");
  await app.page.getByRole("region", { name: "Approval" }).waitFor();
  assert.ok(!existsSync(home.path("work/made")));
});

test("a chat whose folder is gone can be read, asks for another, and stays there", async (t) => {
  const home = (await Home.make(t)).configure();
  for (const folder of ["old", "new/inner/deepest"]) home.write(`${folder}/readme.txt`, "");
  home.model
    .reply("Noted.")
    .reply({ tool: "shell", input: { command: "touch made" } })
    .reply("Made.");
  const app = await App.open(t, browser, home);
  await app.chooseFolder(home.path("old"));
  await app.button("Folder: old").waitFor();
  await app.say("Remember this");
  await app.hears("Noted.");
  rmSync(home.path("old"), { recursive: true });
  await app.page.reload();
  await app.sees("is gone. Where should this chat go on?");
  await app.sees("Noted.");
  await app.box.fill("Make a file");
  assert.ok(await app.button("Send").isDisabled());
  await app.look("folder-gone");

  await app.click("Choose a folder");
  await app.field("Path").fill(home.path("old"));
  await app.sees(/old does not exist/);
  await app.field("Path").fill(home.path("new"));
  await app.button("inner").press("Enter");
  await app.button("deepest").and(app.page.locator(":focus")).press("Enter");
  await app.button("Use this folder").and(app.page.locator(":focus")).press("Enter");
  await app.click("Send");
  await app.hears("Made.");
  assert.ok(existsSync(home.path("new/inner/deepest/made")));
  await app.restart(home);
  await app.visit(/^Remember this.*deepest/);
  await app.button("Mode: Auto").waitFor();
});

test("a new chat whose folder is gone keeps its draft, and says what is wrong", async (t) => {
  const home = (await Home.make(t)).configure();
  home.write("old/readme.txt", "");
  const app = await App.open(t, browser, home);
  await app.chooseFolder(home.path("old"));
  await app.button("Folder: old").waitFor();
  await app.box.fill("Still here");
  await app.visit("Settings");
  rmSync(home.path("old"), { recursive: true });
  await app.visit("New chat");
  await app.sees(/old does not exist/);
  await app.box.press("Enter");
  await app.sees("Nothing was sent");
  await app.chooseFolder(home.path("work"));
  home.model.reply("So it is.");
  await app.click("Send");
  await app.hears("So it is.");
  assert.match(home.model.heard, /Still here/);
});
