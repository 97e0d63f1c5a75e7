// The list of chats: what it marks, what it finds, and how it follows other tabs and the terminal.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { App, launch } from "./support/app";
import { eventually, Home } from "./support/home";
import { importChats } from "./support/many-chats";
import { gate } from "./support/model";

const browser = await launch();
after(() => browser.close());

const rows = (app: App) => app.page.getByRole("list", { name: "Chats" }).getByRole("link");

async function lists(app: App, names: string[]) {
  await eventually(async () => {
    assert.deepEqual(await rows(app).locator("> span").allTextContents(), names);
    return true;
  });
}

const hasTitle = (app: App, title: string) => eventually(async () => (await app.page.title()) === title);

test("a tab marks another tab's chat that works or waits, and follows its name and its deletion", async (t) => {
  const home = (await Home.make(t)).configure("mode: approve\n");
  const rest = gate();
  home.model.reply("Looking", rest.passed, { tool: "shell", input: { command: "touch made" } }).reply("Made.");
  const app = await App.open(t, browser, home);
  await app.visit("Settings");
  const other = await app.anotherTab();
  await app.visit("New chat");
  await app.say("Make a file");
  await rows(other).filter({ hasText: "Working" }).waitFor();
  await hasTitle(other, "(Working) Settings – brant");
  rest.open();
  await rows(other).filter({ hasText: "Needs you" }).waitFor();
  await hasTitle(other, "(Needs you) Settings – brant");

  await other.visit(/^Make a file/);
  await other.click("Allow");
  await app.hears("Made.");
  await hasTitle(other, "Make a file – brant");
  await app.click("Rename");
  await app.field("Name").pressSequentially("Files");
  await app.page.keyboard.press("Enter");
  await hasTitle(other, "Files – brant");
  await lists(other, ["Files"]);

  await app.click("Delete");
  await app.page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await other.sees("This chat has been deleted.");
  await lists(other, []);
  await other.look("deleted");
});

test("a chat that runs in a terminal is listed, can be read meanwhile, and is taken up when it ends", async (t) => {
  const home = (await Home.make(t)).configure();
  const rest = gate();
  home.model.reply(rest.passed, "Done there.").reply("Done here.");
  const app = await App.open(t, browser, home);
  await app.box.waitFor();
  const run = home.run(["run", "--name", "Elsewhere", "-t", "Take your time"]);
  await app.visit(/^Elsewhere/);
  await app.conversation.getByText("Take your time").waitFor();
  await app.sees("You can only read this chat for now.");
  await app.box.fill("Go on");
  assert.ok(await app.button("Send").isDisabled());
  await app.look("in-use");
  rest.open();
  await run;
  await app.click("Send");
  await app.hears("Done here.");
  const said = await app.conversation.getByRole("article").allTextContents();
  assert.deepEqual(said, ["Take your time", "Done there.", "Go on", "Done here."]);
});

test("search finds names, parts of words, any script and words far apart, and follows changes", async (t) => {
  const home = (await Home.make(t)).configure();
  await importChats(home, [
    { name: "Quarterly plans", messages: ["Should we move to PostgreSQL?", "Yes, before the Café opens."] },
    { name: "旅行", messages: ["来月は東京へ行きます", "いいですね"] },
    { name: "Nightly", messages: ["Vacuum the postgres tables", "Done"], kind: "scheduled" },
    { name: "Chatter", messages: Array.from({ length: 600 }, (_, at) => `postgres again ${at}`) },
  ]);
  const app = await App.open(t, browser, home);
  await lists(app, ["Chatter", "旅行", "Quarterly plans"]);
  const search = app.field("Search chats");
  const cases: [string, string[]][] = [
    ["quarter", ["Quarterly plans"]],
    ["東京", ["旅行"]],
    ["gresql CAFE", ["Quarterly plans"]],
    ['100% "postgres', []],
    ["Postgres", ["Chatter", "Nightly", "Quarterly plans"]],
  ];
  for (const [words, names] of cases) {
    await search.fill(words);
    await lists(app, names);
  }
  await rows(app)
    .filter({ hasText: /Scheduled.*Vacuum the postgres tables/ })
    .waitFor();
  await app.look("search");
  await search.press("ArrowDown");
  await rows(app).first().and(app.page.locator(":focus")).waitFor();

  await app.visit(/^Quarterly plans.*move to PostgreSQL/);
  await app.click("Rename");
  await app.field("Name").fill("Postgres move");
  await app.page.keyboard.press("Enter");
  await lists(app, ["Postgres move", "Chatter", "Nightly"]);
  await home.run(["session", "remove", "--name", "Chatter", "--yes"]);
  await lists(app, ["Postgres move", "Nightly"]);
  await search.fill("heron");
  await lists(app, []);
  home.model.reply("A heron, then.");
  await app.say("Name a bird");
  await lists(app, ["Postgres move"]);
});

test("older chats stay listed when the list changes, and a double click adds them once", async (t) => {
  const home = (await Home.make(t)).configure();
  const names = Array.from({ length: 103 }, (_, place) => `Chat ${place}`);
  await importChats(
    home,
    names.map((name) => ({ name, messages: ["Hello", "Hi"] })),
  );
  const app = await App.open(t, browser, home);
  await lists(app, names.slice(3).toReversed());
  await app.button("Show older chats").evaluate((button: HTMLElement) => [button.click(), button.click()]);
  await lists(app, names.toReversed());
  home.model.reply("Hi.");
  await home.run(["run", "--name", "Latest", "-t", "Hello"]);
  await lists(app, ["Latest", ...names.toReversed()]);
  await app.page.setViewportSize({ width: 375, height: 700 });
  await app.click("Menu");
  await app.look("menu");
});
