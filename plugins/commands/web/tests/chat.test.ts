import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, test } from "node:test";
import { App, launch } from "./support/app";
import { eventually, Home } from "./support/home";
import { importLongSession } from "./support/long-session";
import { gate, KEY, listen } from "./support/model";

const browser = await launch();
after(() => browser.close());

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test("the first run leads to a chat, in a chosen folder, with attachments", async (t) => {
  const home = await Home.make(t);
  home.write("work/Reports/.brant/config.yaml", "mode: chat\n");
  const app = await App.open(t, browser, home);
  await app.button(/^OpenAI/).waitFor();
  await app.look("first-run");
  await app.page
    .getByRole("button", { name: /^OpenAI/ })
    .first()
    .click();
  const key = app.page.locator("input[name=OPENAI_API_KEY]");
  await key.fill("sk-wrong");
  await app.look("first-run-key");
  await app.click("Continue");
  await app.sees(/could not be listed.*Wrong key/);
  await key.fill(KEY);
  await app.click("Continue");
  await app.field("Model").selectOption("test-model");
  home.model.reply("OK");
  await app.click("Start");
  await app.box.fill("What do these say?");
  await app.look("new-chat");
  assert.equal(await home.run(["config", "get", "provider"]), "openai");

  await app.click("Folder: work");
  await app.button("Reports").waitFor();
  await app.look("folder");
  await app.click("Reports");
  await app.click("Use this folder");
  await app.click("Review");
  await app.look("trust");
  await app.click("Trust them");
  await app.button("Mode: Chat").waitFor();
  assert.equal(await app.box.inputValue(), "What do these say?");

  await app.page.locator("input[type=file]").setInputFiles([
    { name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("\ufeffCafé at nine", "utf16le") },
    { name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") },
    { name: "data.bin", mimeType: "application/octet-stream", buffer: Buffer.from([0, 1, 2]) },
  ]);
  await app.sees("data.bin is not a picture");
  const rest = gate();
  const table = "| Day | Time |\n|---|--:|\n| Monday | 9 |";
  home.model.reply(
    "## Notes\n\nThey **say",
    rest.passed,
    `** this &amp; that:\n\n${table}\n\n- [x] Read\n\n\`\`\`js\nconst hour = 9;\n\`\`\``,
  );
  await app.box.press("Enter");
  await app.conversation.getByRole("heading", { name: "Notes" }).waitFor();
  rest.open();
  await app.hears("They say this & that:");
  assert.equal(await app.conversation.locator(".hljs-keyword").textContent(), "const");
  assert.deepEqual(await app.conversation.getByRole("cell").allTextContents(), ["Monday", "9"]);
  for (const sent of ["Café at nine", PIXEL, "work/Reports"]) assert.ok(home.model.heard.includes(sent), sent);
  await app.sees(/1\.2K sent, 80 received/);
  await app.sees("$0.0125");
  await app.look("chat");
  await app.page.setViewportSize({ width: 420, height: 780 });
  await app.look("narrow");
});

test("an edit waits for approval, through a reload, and can be rewound", async (t) => {
  const home = (await Home.make(t)).configure("mode: approve\n");
  home.write("work/list.txt", "apples\npears\n");
  home.model.reply({ tool: "write", input: { path: "list.txt", content: "apples\nplums\n" } });
  home.model.reply({ tool: "shell", input: { command: "touch never # \u202egnp" } }).reply("The list has plums now.");
  const app = await App.open(t, browser, home);
  await app.say("Swap the pears for plums");
  const approval = app.page.getByRole("region", { name: "Approval" });
  await approval.waitFor();
  await app.visit("Settings");
  await app.page.reload();
  await app.page.getByRole("link", { name: /Needs you/ }).click();
  await approval.waitFor();
  await app.page.reload();
  assert.equal(await approval.locator("ins").textContent(), "+ plums\n");
  assert.equal(home.read("work/list.txt"), "apples\npears\n");
  await app.look("approval");
  await app.click("Allow");
  await approval.locator("pre", { hasText: "touch never # \\u{202e}gnp" }).waitFor();
  await app.click("Deny");
  await app.hears("The list has plums now.");
  assert.equal(home.read("work/list.txt"), "apples\nplums\n");
  assert.ok(!existsSync(home.path("work/never")));
  await app.click(/^Write/);
  assert.equal(await app.conversation.locator("del").textContent(), "- pears\n");
  await app.look("tools");

  await app.click("Rewind");
  await app.page.getByRole("dialog").locator("ins", { hasText: "pears" }).waitFor();
  await app.look("rewind");
  await app.page.getByRole("dialog").getByRole("button", { name: "Rewind" }).click();
  await app.conversation.getByText("Rewound the files and the chat to before turn 1.").waitFor();
  await app.page.getByRole("dialog").waitFor({ state: "detached" });
  assert.equal(home.read("work/list.txt"), "apples\npears\n");
  await app.look("rewound");
});

test("a turn outlives a reload and a lost connection, can be stopped, and says why it failed", async (t) => {
  const home = (await Home.make(t)).configure();
  const rest = gate();
  home.model.reply("One, two, ", rest.passed, "three.");
  home.model.reply({ tool: "shell", input: { command: "env | grep -c SECRET_KEY | sed 's/$/ secrets/'; sleep 600" } });
  const app = await App.open(t, browser, home);
  await app.say("Count");
  await app.sees("One, two,");
  await app.page.reload();
  await app.sees("One, two,");
  await app.button("Stop").waitFor();
  rest.open();
  await app.hears("three.");
  assert.deepEqual(await app.conversation.getByRole("article").allTextContents(), ["Count", "One, two, three."]);

  await app.page.evaluate(`{
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (text) { window.socket = this; send.call(this, text) };
  }`);
  await app.say("Go on");
  await app.sees("0 secrets");
  await app.page.evaluate("window.dropped = socket; socket.close()");
  await eventually(() => app.page.evaluate("socket !== dropped"));
  await app.page.getByText("The connection was lost").waitFor({ state: "detached" });
  await app.sees("0 secrets");
  await app.look("live-output");
  await app.box.press("Escape");
  await app.hears("Stopped.");
  await app.say("Again");
  await app.hears("The script has run out");
  assert.equal(await app.conversation.getByRole("alert").count(), 1);
  await app.look("failure");
});

test("markup from a model or a tool stays text, and a remote image is not fetched", async (t) => {
  const home = (await Home.make(t)).configure();
  const outside = await listen((_, response) => response.end());
  t.after(outside.close);
  let connections = 0;
  outside.server.on("connection", () => connections++);
  const markup = `<script>window.ran = 1</script><img src="${outside.url}/a" onerror="window.ran = 1"><b id="made">x</b>`;
  home.write("work/page.html", markup);
  home.model.reply({ tool: "shell", input: { command: "cat page.html" } });
  home.model.reply(
    `${markup}\n\nInline ${markup} ![chart](${outside.url}/b) [press](javascript:window.ran=1)\n\nThe end`,
  );
  const app = await App.open(t, browser, home);
  await app.say(markup);
  await app.hears("The end");
  await app.click(/^Shell/);
  await app.conversation.getByText("press").click();
  assert.equal((await app.conversation.innerText()).split(markup).length - 1, 4);
  assert.equal(await app.page.locator("body script, #made, .transcript img").count(), 0);
  assert.deepEqual(await app.conversation.getByRole("link").allTextContents(), ["Image not loaded: chart"]);
  assert.equal(await app.page.evaluate("window.ran"), undefined);

  home.model.reply(`${">".repeat(20_000)} Deep`);
  await app.say("Nest");
  await app.hears("Deep");
  assert.equal(connections, 0);
});

test("a chart and an MCP app show in frames that reach nothing, and a server can ask", async (t) => {
  const outside = await listen((_, response) => response.end());
  t.after(outside.close);
  let connections = 0;
  outside.server.on("connection", () => connections++);
  const dice = {
    type: "stdio",
    cmd: process.execPath,
    args: [`${import.meta.dirname}/support/mcp-server.js`, outside.url],
  };
  const home = (await Home.make(t)).configure(`extensions: ${JSON.stringify({ dice })}\n`);
  const app = await App.open(t, browser, home);
  await app.click("Extensions");
  await app.page.getByRole("switch", { name: /(visuali[sz]er|charts).* in this chat/i, checked: false }).click();
  await app.page.getByRole("switch", { name: /(visuali[sz]er|charts).* in this chat/i, checked: true }).waitFor();
  await app.look("chat-extensions");
  await app.click("Close");

  const datasets = [
    { label: "Shop", data: [42, 51, 48, 67] },
    { label: "Online", data: [18, 29, 44, 71] },
  ];
  const data = { type: "bar", title: "Orders by quarter", labels: ["Q1", "Q2", "Q3", "Q4"], datasets };
  home.model.reply({ tool: "autovisualiser__show_chart", input: { data } });
  home.model.reply("**Online orders overtook the shop in Q4**, after growing nearly fourfold in a year.");
  await app.say("Chart this year's orders");
  await app.hears("overtook the shop");
  await app.page.frameLocator("iframe").locator("svg text", { hasText: "Orders by quarter" }).waitFor();
  await app.look("chart");

  home.model
    .reply({ tool: "dice__choose", input: {} })
    .reply({ tool: "dice__roll", input: { sides: 6 } })
    .reply("A four.");
  await app.say("Roll");
  await app.field("Colour").selectOption("blue");
  await app.field("Dice").fill("2");
  await app.look("question");
  await app.click("Answer");
  await app.hears("A four.");
  assert.match(home.model.heard, /colour is the string blue, dice is the number 2/);
  const frame = app.page.locator("iframe").last().contentFrame();
  for (const text of ["Sides: 6", "Rolled: 4", "An app cannot use tools/call", "No network", "No access to the app"]) {
    await frame.getByText(text).waitFor();
  }
  await frame.getByText("Rules").click();
  await app.page.getByRole("link", { name: `${outside.url}/rules` }).waitFor();
  await app.page.getByText("1 of 2 done").click();
  await app.look("mcp-app");
  assert.equal(connections, 0);
});

test("a session begun in the terminal goes on in the app, and back", async (t) => {
  const home = (await Home.make(t)).configure();
  home.model.reply("Noted: heron.").reply("Noted: otter.").reply("Heron and otter.");
  await home.run(["run", "--name", "Animals", "-t", "Remember a bird"]);
  await importLongSession(home, 200);
  const app = await App.open(t, browser, home);
  await app.box.waitFor();
  await app.page.keyboard.press("Control+k");
  await app.field("Search chats").and(app.page.locator(":focus")).fill("heron");
  await app.page.getByRole("link", { name: /^A long chat/ }).waitFor({ state: "detached" });
  await app.visit(/^Animals.*heron/);
  await app.hears("Noted: heron.");
  await app.click(/^Model/);
  await app.field("Model").selectOption("other-model");
  await app.look("model");
  await app.click("Use this model");
  await app.click(/^Mode:/);
  await app.page.getByRole("radio", { name: /^Chat/ }).check();
  await app.look("mode");
  await app.click("Use this mode");
  await app.button("Mode: Chat").waitFor();
  await app.say("And a mammal");
  await app.hears("Noted: otter.");
  assert.match(home.model.heard, /other-model.*Noted: heron/);

  await app.field("Search chats").fill("");
  await app.visit(/^A long chat/);
  await app.hears("Message 200.");
  assert.equal(await app.conversation.getByRole("article").count(), 20);
  await app.click("Show earlier messages");
  await app.sees("Message 81.");

  await eventually(() => home.run(["run", "--resume", "--name", "Animals", "-t", "Which two?"]));
  assert.match(home.model.heard, /Noted: heron.*And a mammal.*Noted: otter/);
  await app.visit(/^Animals/);
  await app.hears("Heron and otter.");

  await app.box.pressSequentially("/sta");
  await app.look("commands");
  await app.box.press("Enter");
  assert.equal(await app.box.inputValue(), "/status ");
  await app.click("Rename");
  await app.field("Name").fill("Wildlife");
  await app.page.keyboard.press("Enter");
  await app.page.getByRole("link", { name: /^Wildlife/ }).waitFor();
  await app.click("Delete");
  await app.page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await app.sees("What shall we work on?");
  assert.doesNotMatch(await home.run(["session", "list"]), /Wildlife/);
});
