import assert from "node:assert/strict";
import { after, test } from "node:test";
import { App, launch } from "./support/app";
import { Home } from "./support/home";
import { agree, dialog, fillIndex, fillNotesServer, NOTES_TOKEN } from "./support/managing";
import { KEY } from "./support/model";
import { Publisher } from "./support/publisher";

const browser = await launch();
after(() => browser.close());

test("from an empty home to a task done with an MCP server and a plugin, without a terminal", async (t) => {
  const publisher = await Publisher.make(t);
  await publisher.publish("1.0.0", { hosts: ["api.words.test"] });
  const home = await Home.make(t);
  const app = await App.open(t, browser, home);

  await app.page
    .getByRole("button", { name: /^OpenAI/ })
    .first()
    .click();
  await app.page.locator("input[name=OPENAI_API_KEY]").fill(KEY);
  await app.click("Continue");
  await app.field("Model").selectOption("test-model");
  home.model.reply("OK");
  await app.click("Start");
  await app.box.waitFor();

  await app.visit("Extensions");
  await fillNotesServer(app, NOTES_TOKEN);
  await app.click("Add");
  await app.click("Done");

  await app.visit("Plugins");
  await app.visit("Find plugins");
  await app.button("Add an index").waitFor();
  await app.look("plugins-no-index");
  await fillIndex(app, publisher);
  await app.look("plugins-add-index");
  await agree(app, "Add an index", "Add");
  await app.button("Install words").waitFor();
  await app.look("plugins-find");
  await app.click("Install words");
  await dialog(app, "Install words?").getByText("api.words.test").waitFor();
  await dialog(app, "Install words?")
    .getByText(/^the key \w+, which is not a trusted publisher's$/)
    .waitFor();
  await app.look("plugins-install");
  await agree(app, "Install words?", "Install");

  home.model
    .reply({ tool: "notes__latest", input: {} })
    .reply({ tool: "words__count_words", input: { text: "Buy more oat milk" } })
    .reply("Your latest note has four words.");
  await app.visit("New chat");
  await app.say("How long is my latest note?");
  await app.hears("Your latest note has four words.");
  const messages = home.model.requests.at(-1)?.messages as { role: string; content: string }[];
  const results = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  assert.deepEqual(results, ["Buy more oat milk", "4 words by 1.0.0"]);
  await app.look("first-task");
});
