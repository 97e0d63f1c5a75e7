// What the message box can do besides sending a message: steering, commands, files, and answers to questions.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, test } from "node:test";
import { App, launch } from "./support/app";
import { end, eventually, Home } from "./support/home";
import { gate } from "./support/model";

const browser = await launch();
after(() => browser.close());

test("a message during a turn steers it or waits for the answer, and can be taken back", async (t) => {
  const home = (await Home.make(t)).configure();
  const rest = gate();
  home.model.reply("Looking", rest.passed, { tool: "shell", input: { command: "touch skipped" } });
  home.model.reply("Steered.").reply("Followed up.");
  const app = await App.open(t, browser, home);
  await app.box.fill("Begin");
  await app.button("Send").dblclick({ delay: 150 });
  await app.sees("Looking");
  const waiting = app.page.getByRole("list", { name: "Waiting messages" });

  await app.box.fill("A slip");
  await app.box.press("Enter");
  await waiting.getByText("At the next step: A slip").waitFor();
  await app.click("Take back");
  await app.holds("A slip");
  await app.box.fill("Then sum it up");
  await app.box.press("Alt+Enter");
  await app.holds("");
  await app.box.fill("Go the other way");
  await app.click("Send now");
  await app.holds("");
  await app.page.reload();
  await waiting.getByText("After the answer: Then sum it up").waitFor();
  await waiting.getByText("At the next step: Go the other way").waitFor();
  await app.box.fill("/compact");
  await app.box.press("Enter");
  await app.sees("Stop the turn, or wait for its end");
  await app.box.fill("More");
  await app.look("waiting");

  rest.open();
  await app.hears("Followed up.");
  assert.equal(await waiting.count(), 0);
  assert.ok(!existsSync(home.path("work/skipped")));
  assert.match(home.model.heard, /Go the other way.*Steered.*Then sum it up/);
  assert.doesNotMatch(home.model.heard, /A slip|compact/);
  const said = await app.conversation.getByRole("article", { name: "You" }).allTextContents();
  assert.deepEqual(said, ["Begin", "Go the other way", "Then sum it up"]);
});

test("stopping a turn puts what waits back into the box", async (t) => {
  const home = (await Home.make(t)).configure();
  home.model.reply("Looking", gate().passed);
  const app = await App.open(t, browser, home);
  await app.say("Begin");
  await app.sees("Looking");
  await app.box.fill("And then this");
  await app.click("Send after the answer");
  await app.sees("After the answer: And then this");
  await app.click("Stop");
  await app.hears("Stopped.");
  await app.holds("And then this");
});

test("commands are carried out, and none goes to the model", async (t) => {
  const home = (await Home.make(t)).configure();
  const app = await App.open(t, browser, home);
  const enter = async (line: string) => {
    await app.box.fill(line);
    await app.click("Send");
  };
  await enter("/help");
  await app.page.getByRole("dialog").getByText("/goal").waitFor();
  await app.look("help");
  await app.click("Close");
  await enter("/rewnd");
  await app.sees("there is no command /rewnd. Did you mean /rewind?");
  await app.holds("/rewnd");
  await enter("/exit");
  await app.sees("/exit works only in the terminal");
  await enter("!ls");
  await app.sees("runs a command only in the terminal");

  home.model.reply("It is a path.");
  await enter(" /help is what I need");
  await app.hears("It is a path.");
  await enter("/rewind");
  await app.page.getByRole("dialog", { name: "Rewind" }).waitFor();
  await app.click("Cancel");
  await enter(`/extension ${process.execPath} ${import.meta.dirname}/support/mcp-server.js`);
  await app.hears("Added ");
  await app.box.fill("/mode appr");
  await app.page.getByRole("option", { name: "approve", exact: true }).click();
  await app.holds("/mode approve");
  await app.box.press("Enter");
  await app.button("Mode: Approve").waitFor();
  await enter("/model other-model");
  await app.button("Model: other-model").waitFor();
  await app.hears("The model is now other-model");
  await enter("/effort");
  await app.page.getByRole("option", { name: "high", exact: true }).click();
  await app.box.press("Enter");
  await app.hears("The effort is now high.");
  await enter("/theme dark");
  await app.page.locator("html[data-theme=dark]").waitFor();
  await app.page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  home.model.reply("For the clipboard.");
  await enter("Say something");
  await app.hears("For the clipboard.");
  await enter("/copy");
  await eventually(async () => (await app.page.evaluate("navigator.clipboard.readText()")) === "For the clipboard.");
  await enter("/new");
  await app.sees("What shall we work on?");
  await enter("/resume clipboard");
  await app.page.getByRole("link", { name: /For the clipboard/ }).waitFor();

  assert.equal(home.model.requests.length, 2);
  assert.match(home.model.heard, /__roll/);
  assert.doesNotMatch(home.model.heard, /\/(rewind|rewnd|extension|mode|effort|exit)/);
});

test("an @ offers files and attaches them, unless a rule keeps them from the model", async (t) => {
  const home = (await Home.make(t)).configure();
  home.write("work/docs/field notes.md", "Herons nest in April.");
  home.write("work/.env", "TOKEN=not-for-the-model");
  home.model.reply("In April.");
  const app = await App.open(t, browser, home);
  await app.box.fill("Read  and @.env please");
  for (const _ of " and @.env please") await app.box.press("ArrowLeft");
  await app.box.pressSequentially("@fnot");
  await app.page.getByRole("option", { name: "docs/field notes.md", selected: true }).waitFor();
  await app.look("files");
  await app.box.press("Enter");
  await app.box.pressSequentially("now");
  await app.holds('Read @"docs/field notes.md" now and @.env please');
  await app.box.press("Enter");
  await app.hears("In April.");
  assert.match(home.model.heard, /Herons nest in April/);
  assert.doesNotMatch(home.model.heard, /not-for-the-model/);
});

test("a call can be denied with a reason or allowed for the chat, and a plan is offered", async (t) => {
  const home = (await Home.make(t)).configure("mode: plan\n");
  const shell = (command: string) => ({ tool: "shell", input: { command } });
  home.model
    .reply("1. Make one file.")
    .reply("1. Make two files.")
    .reply(shell("touch wrong"))
    .reply(shell("touch right"));
  home.model.reply(shell("touch right")).reply("Both done.");
  const app = await App.open(t, browser, home);
  await app.say("Plan it");
  await app.page.getByRole("heading", { name: "Carry out this plan?" }).waitFor();
  await app.look("plan");
  await app.box.fill("No, two");
  await app.box.press("Enter");
  await app.sees("Make two files.");
  await app.click("Yes, and ask before each call");
  await app.button("Mode: Approve").waitFor();
  await app.click("Deny, and say why");
  await app.page.keyboard.type("Call it right");
  await app.look("deny-why");
  await app.page.keyboard.press("Enter");
  await app.page.getByRole("region", { name: "Approval" }).locator("pre", { hasText: "touch right" }).waitFor();
  assert.match(home.model.heard, /Call it right/);
  await app.click(/^In this session, allow/);
  await app.hears("Both done.");
  assert.deepEqual(
    ["wrong", "right"].map((name) => existsSync(home.path(`work/${name}`))),
    [false, true],
  );
});

test("a panel shows all that the chat has changed as one diff, and follows turns and rewinds", async (t) => {
  const home = (await Home.make(t)).configure();
  home.write("work/list.txt", "apples\npears\n");
  home.write("work/old.txt", "stale\n");
  const write = (content: string) => ({ tool: "write", input: { path: "list.txt", content } });
  home.model.reply(write("apples\nplums\n")).reply("Once.");
  const command = "rm old.txt; mkdir more; echo fresh > more/new.txt; printf '\\0\\1' > blob";
  home.model.reply(write("apples\nfigs\n"), { tool: "shell", input: { command } }).reply("Twice.");
  const app = await App.open(t, browser, home);
  await app.say("Plums");
  await app.hears("Once.");
  await app.click("Changes");
  const panel = app.page.getByRole("region", { name: /^Changes/ });
  await panel.locator("ins", { hasText: "plums" }).waitFor();
  await app.say("Figs");
  await panel.getByRole("heading", { name: "Changes in 4 files" }).waitFor();
  await app.page.reload();
  await panel.getByText("blob (new) It is binary").waitFor();
  assert.deepEqual(await panel.locator("ins, del").allTextContents(), [
    "- pears\n",
    "+ figs\n",
    "+ fresh\n",
    "- stale\n",
  ]);
  await app.look("changes");

  await app.click("Rewind");
  await app.page.getByRole("dialog").getByRole("button", { name: "Rewind" }).click();
  await panel.getByRole("heading", { name: "Changes in 1 file" }).waitFor();
  await app.click("Close the changes");
  await app.box.and(app.page.locator(":focus")).waitFor();
});

test("a starter spares a draft, a long paste is folded, and each script runs its own way", async (t) => {
  const home = (await Home.make(t)).configure();
  home.model.reply("مرحبا بالعالم.\n\n- واحد\n- اثنان\n\n```js\nconst a = 1;\n```");
  const app = await App.open(t, browser, home);
  const starter = app.button("Tell me what is in this folder");
  await starter.waitFor();
  await app.box.fill(Array.from({ length: 500 }, (_, at) => `שורה ${at}.`).join("\n"));
  await starter.waitFor({ state: "hidden" });
  await app.click("Send");
  await app.hears("واحد");
  const direction = (selector: string) => app.page.locator(selector).evaluate((it) => getComputedStyle(it).direction);
  assert.deepEqual([await direction(".markdown ul"), await direction(".markdown pre")], ["rtl", "ltr"]);
  assert.doesNotMatch(await app.conversation.innerText(), /499/);
  await app.look("scripts");
  await app.click("Show all");
  await app.sees("שורה 499.");
});

test("what is typed while the app is stopped is said not to be saved", async (t) => {
  const home = (await Home.make(t)).configure();
  const web = home.start(["web", "--no-open", "--until-stdin-closes"]);
  const app = await App.open(t, browser, home, await web.firstLine);
  await app.box.waitFor();
  await end(web.child);
  await app.sees("The connection was lost");
  await app.box.fill("Too late");
  await app.sees("This draft is not saved");
});
