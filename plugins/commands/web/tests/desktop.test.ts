import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { eventually, Home } from "./support/home";

test("the launcher entry has the brand's name, icon and links", async (t) => {
  const home = await Home.make(t, "acme");
  await home.run(["desktop", "--install"]);
  const file = ".local/share/applications/acme.desktop";
  const entry = Object.fromEntries(
    home
      .read(file)
      .split("\n")
      .map((line) => line.split("=")),
  );
  assert.deepEqual([entry.Name, entry.Exec], ["Acme Agent", `${home.program} desktop %u`]);
  assert.equal(home.read(entry.Icon.slice(home.dir.length)), home.read("dist/share/acme/logo.svg"));
  assert.equal(await home.run(["query", "default", "x-scheme-handler/acme"], "xdg-mime"), "acme.desktop");
  await home.run(["desktop", "--uninstall"]);
  assert.ok(!existsSync(home.path(file)));
  await assert.rejects(home.run(["desktop"]), /no display.*acme web/);
});

test("a link that the system opens runs in the window after consent, where chats and outside links work", async (t) => {
  const home = (await Home.make(t)).configure();
  const systemsOpener = await home.run(["-c", "command -v xdg-open"], "sh");
  home.standInForBrowser();
  home.write(
    "work/greet.yaml",
    `title: Greeting
description: Says hello
prompt: Say hello to {{ who }}
parameters: [{key: who, description: Whom to greet}]
retry: {max_retries: 0, checks: [{type: shell, command: touch checked}]}
`,
  );
  const address = `${home.modelUrl}/guide`;
  home.model.reply(`[${"Hello, here is the guide. ".repeat(120)}](${address})`).reply("Four.");
  const display = home.start(["-displayfd", "1", "-screen", "0", "1180x780x24", "-nolisten", "tcp"], "Xvfb");
  Object.assign(home.env, {
    DISPLAY: `:${await display.firstLine}`,
    NO_AT_BRIDGE: "1",
    DBUS_SESSION_BUS_ADDRESS: "disabled:",
    // What `xdg-open` falls back on.
    BROWSER: "false",
  });
  const xdotool = (...args: string[]) => home.run(args, "xdotool");
  const titled = (title: string) => eventually(() => xdotool("search", "--name", title));
  const look = (name: string) =>
    process.env.SCREENSHOTS && home.run(["-o", "-d", "3", `${process.env.SCREENSHOTS}/${name}.png`], "scrot");

  await home.run(["desktop", "--install"]);
  const link = await home.run(["recipe", "deeplink", "greet", "-p", "who=Ann & Bo"]);
  // The window ends with its display.
  home.start([link], systemsOpener);
  const window = await titled("^Greeting");
  await xdotool("windowfocus", "--sync", window, "sleep", "1");
  // Past the task, the check, the box for consent and Cancel. Start then leads back to the box.
  await xdotool("key", "Tab", "Tab", "Tab", "Tab", "Tab", "Return");
  await look("desktop-consent");
  assert.deepEqual([home.model.requests.length, existsSync(home.path("work/checked"))], [0, false]);
  await xdotool("key", "space", "Tab", "Tab", "Return");
  await eventually(() => existsSync(home.path("work/checked")));
  assert.match(home.model.heard, /Say hello to Ann & Bo/);
  assert.equal(home.model.requests.length, 1);

  let tries = 0;
  const opened = await eventually(async () => {
    await xdotool("mousemove", "700", `${300 + ((tries++ * 7) % 100)}`, "click", "1", "sleep", "0.5");
    return home.read("opened");
  });
  assert.equal(opened, address);
  await look("desktop");

  await xdotool("key", "ctrl+shift+o");
  await titled("^New chat");
  // The title comes before the message box does.
  await eventually(async () => {
    await xdotool("key", "ctrl+a", "type", "What is two and two?");
    await xdotool("sleep", "1");
    return home.run(["-r", "What is two and two?", home.path(".local/state/brant/chat-drafts")], "grep");
  });
  await look("desktop-draft");
  await xdotool("key", "Return");
  await eventually(() => home.model.requests.length === 2);
  assert.match(home.model.heard, /What is two and two\?/);
  assert.doesNotMatch(home.model.heard, /Say hello/);
  await titled("^What is two and two");
  await look("desktop-sent");
});
