// A chat looks the same live, in another tab, after a reload and after a restart.
import assert from "node:assert/strict";
import { after, type TestContext, test } from "node:test";
import { App, launch } from "./support/app";
import { furnish, Happenings, PIXEL, shell } from "./support/happenings";
import { eventually, Home } from "./support/home";
import { importLongSession } from "./support/long-session";
import { gate } from "./support/model";
import { Random } from "./support/random";

const browser = await launch();
after(() => browser.close());

async function begin(t: TestContext, seed = 0) {
  const home = furnish(await Home.make(t));
  const app = await App.open(t, browser, home);
  const random = new Random(seed);
  return { home, app, random, chat: new Happenings(app, home, random) };
}

async function happen(chat: Happenings, ...names: string[]) {
  for (const name of names) {
    await (chat.all[name] ?? assert.fail(name))().catch((cause) => {
      throw new Error(`${name}: ${cause.message}`, { cause });
    });
  }
}

/** The markup of the whole conversation with every call opened, of the plan and of the meter, a tag to a line. */
async function view({ page }: App) {
  await page.locator(".transcript article").first().waitFor();
  const open = `(async () => {
    const closed = () => document.querySelectorAll('.earlier, .tool > [aria-expanded="false"]');
    while (closed().length) {
      for (const button of closed()) button.click();
      await new Promise((resolve) => setTimeout(resolve));
    }
  })()`;
  await page.evaluate(open);
  const parts = await page.locator(".transcript, .plan, .meter").evaluateAll((all) => all.map((it) => it.outerHTML));
  return parts.join("").split(/(?=<)/);
}

async function assertShows(app: App, expected: string[], where: string) {
  await eventually(async () => {
    const actual = await view(app);
    const at = Math.max(0, expected.concat("").findIndex((tag, place) => tag !== (actual[place] ?? "")) - 3);
    assert.deepEqual(actual.slice(at, at + 8), expected.slice(at, at + 8), where);
    return true;
  });
}

async function restart(app: App, home: Home) {
  const { hash } = new URL(app.page.url());
  await app.restart(home);
  await app.box.waitFor();
  await app.page.evaluate(`location.hash = ${JSON.stringify(hash)}`);
}

/** Checks the live view, and then that a reload changes nothing. */
async function liveAndReloaded(app: App, check: () => Promise<unknown>) {
  const live = await view(app);
  await check();
  await app.page.reload();
  await assertShows(app, live, "after a reload");
}

const endings = (app: App) => app.conversation.locator(".tool > button > small").allTextContents();

for (const seed of Random.seeds([1, 2])) {
  test(`a random session of every kind of entry is the same wherever it is seen (seed ${seed})`, async (t) => {
    const { home, app, random, chat } = await begin(t, seed);
    await chat.turn();
    const other = await app.anotherTab();
    await other.box.waitFor();
    await app.page.bringToFront();
    const left = Object.keys(chat.all);
    while (left.length) await happen(chat, ...left.splice(random.below(left.length), 1));
    await chat.turn();

    const live = await view(app);
    assert.equal(await app.page.locator(".notices > *").count(), 0);
    assert.doesNotMatch(live.join(""), /Void words|Trying again/);
    await assertShows(other, live, "in another tab");
    await other.page.close();
    await app.page.reload();
    await assertShows(app, live, "after a reload");
    await restart(app, home);
    await assertShows(app, live, "after a restart");
  });
}

test("a reopened chat has its diffs, commands and icons, and no colour codes", async (t) => {
  const { home, app, chat } = await begin(t);
  await happen(chat, "edit", "colours");
  await liveAndReloaded(app, async () => {
    const { conversation } = app;
    assert.deepEqual(await conversation.locator(".diff :is(.hint, del, ins)").allTextContents(), [
      "Line 47\n",
      "- row 50\n",
      "+ fifty\n",
    ]);
    const [command, output] = await conversation.locator(".tool").last().locator("pre").allTextContents();
    assert.deepEqual([command, output], ["printf '\\033[31mred\\033[0m plain\\n'", "red plain\n"]);
    assert.equal(await conversation.locator(".lucide-file-pen, .lucide-terminal").count(), 2);
  });
  await app.look("history-calls");

  home.model.reply(shell("printf '\\033[3'; sleep 0.2; printf '2mgreen\\033[0m so far\\n'; sleep 600"));
  await app.say("Keep printing");
  const output = app.conversation.locator("[data-status=in_progress] pre", { hasText: /green\S* so far\n/ });
  assert.equal(await output.textContent(), "green so far\n");
});

test("an error, a stopped or cut reply, /clear and /compact leave their trace", async (t) => {
  const { app, chat } = await begin(t);
  await happen(chat, "httpError", "stopInReply", "cut", "compact", "clear", "warning");
  await liveAndReloaded(app, async () => {
    assert.match((await app.conversation.getByRole("alert").textContent()) ?? "", /No such model/);
    const notes = (await app.conversation.locator(".notice").allTextContents()).join("|");
    assert.match(notes, /^Stopped\.\|The reply was cut short.*\|.*summarised, from \d+ tokens.*\|.*sees nothing from/);
    const commands = await app.conversation.getByRole("article", { name: "Command" }).allTextContents();
    assert.deepEqual(commands, ["/compact", "/clear"]);
    assert.equal(await app.conversation.locator(".agent", { hasText: /Compacted|forgotten/ }).count(), 0);
    assert.match((await app.conversation.locator(".caution").textContent()) ?? "", /data\.bin is not attached/);
    assert.equal(await app.conversation.getByText("Thinking").count(), 1);
    assert.deepEqual(await app.conversation.locator(".user summary").allInnerTexts(), ["notes.txt"]);
  });
  await app.look("history-notes");
});

test("rewound turns are marked, and unmarked when the rewind is rewound", async (t) => {
  const { app, chat } = await begin(t);
  const marks = () => app.conversation.locator(".taken-back > small").allTextContents();
  const ticks = () => app.conversation.getByRole("img", { name: "Done" }).count();
  await happen(chat, "plan", "newFile");
  await chat.rewind("both", 2);
  await liveAndReloaded(app, async () => {
    assert.deepEqual(await marks(), ["Taken back: this turn, and its changes to files"]);
    assert.deepEqual([await ticks(), await endings(app)], [1, ["Rewound"]]);
    assert.equal(await app.conversation.locator(".agent", { hasText: "Rewound" }).count(), 0);
  });
  await app.look("history-rewound");
  await chat.rewind("both", 3);
  await liveAndReloaded(app, async () => {
    assert.match((await app.conversation.locator(".taken-back").textContent()) ?? "", /to before turn 2/);
    assert.deepEqual([await ticks(), await endings(app)], [2, []]);
  });
});

test("a call says how it ended, and one left open by quitting is not called declined", async (t) => {
  const { home, app, chat } = await begin(t);
  await happen(chat, "denied", "blocked", "stopInCall", "unanswered", "steering", "failure");
  const expected = ["Denied", "Blocked", "Stopped", "Not answered", "Skipped", "Skipped", "Failed", "Failed"];
  await liveAndReloaded(app, async () => {
    assert.deepEqual(await endings(app), expected);
    assert.equal(await app.conversation.locator("ins").textContent(), "+ never\n");
  });
  await chat.enter("/clear");
  home.model.reply(shell("touch later"));
  await app.say("Ask me");
  await app.button("Deny").waitFor();
  await restart(app, home);
  await app.sees("Not answered");
  await chat.turn();
  assert.equal((await endings(app)).at(-1), "Not answered");
  assert.match(home.model.heard, /The user gave no answer/);
  assert.doesNotMatch(home.model.heard, /declined/);
  await app.look("history-endings");
});

test("a first message that is only a file or a picture is named after it", async (t) => {
  const { home, app } = await begin(t);
  for (const [file, title] of [
    [{ name: 'say "hi".txt', mimeType: "text/plain", buffer: Buffer.from("Hi") }, 'say "hi".txt'],
    [{ name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") }, "Picture"],
  ] as const) {
    await app.visit("New chat");
    await app.sees("What shall we work on?");
    await app.page.locator("input[type=file]").setInputFiles(file);
    home.model.reply("Seen.");
    await app.click("Send");
    await app.hears("Seen.");
    await app.page.reload();
    await app.page.getByRole("heading", { name: title, exact: true }).waitFor();
    if (title !== "Picture") await app.conversation.getByText(title, { exact: true }).waitFor();
    await app.click("Rewind");
    assert.equal(await app.field("Go back to before").textContent(), `1. ${title}`);
    await app.click("Cancel");
  }
});

test("a chat that begins with a command or a refusal is kept, and a refused message is only in its draft", async (t) => {
  const { home, app, chat } = await begin(t);
  await chat.all.refused?.();
  await app.visit("New chat");
  await app.sees("What shall we work on?");
  await chat.enter("/status");
  await restart(app, home);
  await app.sees(/model\s+openai test-model/);
  await app.visit(/^Untitled/);
  await app.holds("A forbidden word");
  await app.sees("Not that word");
  await chat.turn(undefined, undefined, "A kind word");
  await app.page.getByRole("heading", { name: "A kind word" }).waitFor();
  assert.doesNotMatch(home.model.heard, /forbidden/);
  assert.doesNotMatch(await home.run(["session", "export", "--name", "A kind word", "--format", "json"]), /forbidden/);
  await app.look("history-refused");
});

test("a retry and a warning on opening show apart from the conversation", async (t) => {
  const home = (await Home.make(t)).configure("extensions: {gone: {type: stdio, cmd: no-such-program}}\n");
  const app = await App.open(t, browser, home);
  const apart = app.page.locator(".notices");
  await apart.getByText(/gone/).waitFor();
  const rest = gate();
  home.model.refuse(503, "Busy").reply(rest.passed, "Through.");
  await app.say("Try");
  await apart.getByText(/Trying again.*Busy/).waitFor();
  await app.look("history-retry");
  rest.open();
  await app.hears("Through.");
  assert.equal(await apart.locator("p").count(), 1, "the warning alone outlasts the turn");
  await apart.getByText(/gone/).waitFor();
  await restart(app, home);
  await apart.getByText(/gone/).waitFor();
  assert.deepEqual(await app.conversation.locator(".transcript > *").allTextContents(), ["Try", "Through."]);
  await app.click("Dismiss");
  assert.equal(await apart.textContent(), "");
});

test("a long chat is loaded from its end, and can be read back to its start", async (t) => {
  const home = (await Home.make(t)).configure();
  await importLongSession(home, 620);
  const app = await App.open(t, browser, home);
  await app.visit(/^A long chat/);
  await app.hears("Message 620.");
  await eventually(async () => {
    await app.page.evaluate(`document.querySelector(".earlier")?.click()`);
    return app.conversation.getByText("Message 1.").count();
  });
  const numbers = (await app.conversation.innerText()).match(/(?<=Message )\d+/g)?.map(Number);
  assert.deepEqual(
    numbers,
    Array.from({ length: 620 }, (_, place) => place + 1),
  );
  assert.equal(await app.page.locator(".earlier").count(), 0);
});
