// Steps on the pages Extensions and Plugins.
import { resolve } from "node:path";
import type { App } from "./app";
import type { Home } from "./home";
import type { Publisher } from "./publisher";

export const NOTES_COMMAND = `"${process.execPath}" "${resolve("tests/support/notes-server.js")}"`;
export const NOTES_TOKEN = "right-token-1234";

export const dialog = (app: App, name: string) => app.page.getByRole("dialog", { name });

/** Presses a dialog's button, and waits until the dialog has gone. */
export async function agree(app: App, title: string, verb: string) {
  await dialog(app, title).getByRole("button", { name: verb, exact: true }).click();
  await dialog(app, title).waitFor({ state: "detached" });
}

export async function fillNotesServer(app: App, token: string) {
  await app.click("Add a server");
  await app.field("Name").fill("notes");
  await app.field("Command").fill(NOTES_COMMAND);
  await app.click("Add a variable");
  await app.page.keyboard.type("NOTES_TOKEN");
  await app.field("Variable 1: value").fill(token);
}

export async function fillIndex(app: App, publisher: Publisher) {
  await app.click("Add an index");
  await app.field("Name").fill("team");
  await app.field("Place").fill(publisher.index);
  await app.field("Public key").fill(publisher.key);
}

/** Has the model call a tool in a new chat, and gives all that it was then sent. */
export async function callInNewChat(app: App, home: Home, tool: string, input: object = {}) {
  const answer = `Answer ${home.model.requests.length}`;
  home.model.reply({ tool, input }).reply(answer);
  await app.visit("New chat");
  await app.conversation.getByText(/^Answer \d+$/).waitFor({ state: "detached" });
  await app.say("Go");
  await app.hears(answer);
  return home.model.heard;
}
