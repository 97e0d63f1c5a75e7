import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, test } from "node:test";
import { App, launch } from "./support/app";
import { Home } from "./support/home";
import { KEY } from "./support/model";
import { CONFIG, storeCampus, stored } from "./support/provider";

const browser = await launch();
after(() => browser.close());

test("a provider's stored key and address are shown and removed, in every tab", async (t) => {
  const home = await Home.make(t);
  const app = await App.open(t, browser, storeCampus(home, `${home.modelUrl}/usual`));
  await app.visit("Settings");
  const other = await app.anotherTab();
  await other.button("Remove API key").waitFor();
  await app.sees("Saved in ~/.config/brant/secrets.yaml");
  await app.sees("Alt + Enter, during a turn");
  assert.ok(!(await app.page.content()).includes(KEY));
  await app.look("settings-providers");

  await app.click("Remove Address");
  await app.click("Remove");
  await app.sees("CAMPUS_API_KEY would go to another address");
  await app.look("settings-removal");
  await app.click("Cancel");
  for (const name of ["Remove API key", "Remove Address"]) {
    await app.click(name);
    await app.click("Remove");
    await other.button(name).waitFor({ state: "detached" });
  }
  await other.sees("Not set up");
  assert.deepEqual(stored(home), ["provider: campus\nmodel: test-model\n", "{}\n"]);
});

test("the mode for new chats is chosen among those that policy allows, and cleared", async (t) => {
  const home = (await Home.make(t)).configure();
  home.set({ POLICY_FILE: home.write("policy.yaml", "modes: [approve, plan]\n") });
  const app = await App.open(t, browser, home);
  await app.visit("Settings");
  await app.click("Change the mode");
  assert.deepEqual(await app.page.locator("dialog label b").allTextContents(), ["Approve", "Plan", "The default"]);
  await app.sees("is not allowed by policy");
  await app.look("settings-mode");
  await app.field(/^Plan/).check();
  await app.click("Use this mode");
  await app.sees("Plan: Only reads");
  await app.visit(/^New chat/);
  await app.button("Mode: Plan").waitFor();

  await app.visit("Settings");
  await app.click("Change the mode");
  await app.field(/^The default/).check();
  await app.click("Use this mode");
  await app.sees("Approve: Asks before each tool call");
  assert.doesNotMatch(home.read(CONFIG), /^mode:/m);
  home.write("policy.yaml", "modes: [approve, plan]\nlocked: [mode]\n");
  await app.page.reload();
  await app.sees("Locked: setting mode is not allowed by policy");
  assert.equal(await app.button("Change the mode").count(), 0);
});

test("a variable that overrides the mode is named", async (t) => {
  const home = (await Home.make(t)).configure("mode: approve\n");
  home.set({ MODE: "chat" });
  const app = await App.open(t, browser, home);
  await app.visit("Settings");
  await app.sees("This comes from environment variable BRANT_MODE, which overrides your choice, Approve.");
});

test("rules are listed, added and removed, and a ban holds in a chat that is open", async (t) => {
  const home = (await Home.make(t)).configure();
  home.set({ POLICY_FILE: home.write("policy.yaml", "deny: ['shell(git push*)']\n") });
  const chat = await App.open(t, browser, home);
  const isMade = async (file: string) => {
    home.model.reply({ tool: "shell", input: { command: `touch ${file}` } }).reply(`Tried ${file}.`);
    await chat.say("Go");
    await chat.hears(`Tried ${file}.`);
    return existsSync(home.path(`work/${file}`));
  };
  assert.ok(await isMade("first"));

  const app = await chat.anotherTab();
  await app.visit("Settings");
  await app.page
    .getByRole("region", { name: /^Set by policy/ })
    .getByText("shell(git push*)")
    .waitFor();
  assert.equal(await app.button("Remove shell(git push*)").count(), 0);
  await app.click("Add a rule");
  await app.field("Rule").fill("shel(touch *)");
  await app.click("Add");
  await app.sees("did you mean `shell`?");
  await app.look("settings-new-rule");
  await app.field("Rule").fill("shell(touch *)");
  await app.click("Add");
  await app.button("Remove shell(touch *)").waitFor();
  assert.ok(!(await isMade("second")));

  await app.click("Add a rule");
  await app.field("Rule").fill("shell(make)");
  await app.field("Effect").selectOption("Always allow, only in work");
  await app.click("Add");
  await app.page.getByRole("region", { name: "Only in ~/work" }).getByText("shell(make)").waitFor();
  assert.match(await home.run(["permissions", "list"]), /project_permissions.yaml\n +always_allow +shell\(make\)/);
  await app.page.getByText("Built in").scrollIntoViewIfNeeded();
  await app.look("settings-rules");
  await app.click("Remove shell(touch *)");
  await app.click("Remove");
  await app.button("Remove shell(touch *)").waitFor({ state: "detached" });
  assert.ok(await isMade("third"));

  home.write(".config/brant/permission.yaml", "user: {never_allow: [shell]}\n");
  assert.ok(!(await isMade("fourth")));
  await app.button("Remove shell").waitFor();
});
