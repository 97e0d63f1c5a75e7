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

test("the window runs a recipe's link after consent, and sends other links to the browser", async (t) => {
  const home = (await Home.make(t)).configure();
  home.standInForBrowser();
  home.write("work/greet.yaml", "title: Greeting\ndescription: Says hello\nprompt: Say hello\n");
  const address = `${home.modelUrl}/guide`;
  home.model.reply(`[${"Hello, here is the guide. ".repeat(120)}](${address})`);
  const display = home.start(["-displayfd", "1", "-screen", "0", "1180x780x24", "-nolisten", "tcp"], "Xvfb");
  Object.assign(home.env, {
    DISPLAY: `:${await display.firstLine}`,
    NO_AT_BRIDGE: "1",
    DBUS_SESSION_BUS_ADDRESS: "disabled:",
  });
  const xdotool = (...args: string[]) => home.run(args, "xdotool");
  const look = (name: string) =>
    process.env.SCREENSHOTS && home.run(["-o", "-d", "5", `${process.env.SCREENSHOTS}/${name}.png`], "scrot");

  home.start(["desktop", await home.run(["recipe", "deeplink", "greet"])]);
  const window = await eventually(() => xdotool("search", "--name", "^Greeting"));
  await xdotool("windowfocus", "--sync", window, "sleep", "1");
  await look("desktop-consent");
  assert.equal(home.model.requests.length, 0);
  await xdotool("key", "Tab", "Tab", "space", "Tab", "Tab", "Return");
  await eventually(() => home.model.heard?.includes("Say hello"));

  let tries = 0;
  const opened = await eventually(async () => {
    await xdotool("mousemove", "700", `${300 + ((tries++ * 7) % 100)}`, "click", "1", "sleep", "0.5");
    return home.read("opened");
  });
  assert.equal(opened, address);
  await look("desktop");
});
