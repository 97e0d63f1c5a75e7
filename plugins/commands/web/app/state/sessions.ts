// The list of sessions, and the ones that the app follows: the one on screen, and those still at work.
import type { SessionInfo } from "@agentclientprotocol/sdk";
import { signal } from "@preact/signals";
import { type Incoming, meta } from "../protocol/methods";
import type { RecipeChoice } from "../protocol/recipes";
import { call, info, refreshInfo } from "./agent";
import { revisions } from "./changes";
import { type Attachment, Chat } from "./chat";
import { route } from "./route";
import { setupWarning, signInPrompt } from "./signIn";

export const sessions = signal<SessionInfo[]>([]);
export const nextPage = signal<string | null | undefined>(undefined);
const followed = signal<Chat[]>([]);
/** Where the next chat will work. */
export const folder = signal("");

/** What was typed and not sent, by session. A chat in which nothing was said hands its own on to the next. */
const unsent = new Map<string, [string, Attachment[]]>();

export const find = (id: string) => followed.value.find((chat) => chat.id === id);

export const isShown = (id: string) => route.value.page === "chat" && route.value.id === id;

export async function listSessions(cursor?: string) {
  const reply = await call("session/list", { cursor });
  sessions.value = [...(cursor ? sessions.value : []), ...reply.sessions];
  nextPage.value = reply.nextCursor;
}

/** A list that cannot be read now stays as it is. */
export const refreshSessions = () => listSessions().catch(console.warn);

export async function onConnected() {
  await refreshSessions();
  const { cwd, home } = info.value;
  // A launcher starts programs in the home folder or the root, which tells nothing of where the user works.
  folder.value ||= cwd === home || cwd === "/" ? (sessions.value[0]?.cwd ?? home) : cwd;
  // A page that was reloaded has yet to learn of the turns that go on out of sight.
  for (const { sessionId } of sessions.value.filter((session) => meta(session).running)) {
    if (!find(sessionId) && !isShown(sessionId)) follow(new Chat(sessionId), sessionId);
  }
  for (const chat of followed.value) chat.load(chat.cwd).then(release, () => forget(chat));
}

function follow(chat: Chat, draftKey: string) {
  [chat.draft.value, chat.attachments.value] = unsent.get(draftKey) ?? ["", []];
  unsent.delete(draftKey);
  followed.value = [...followed.value, chat];
}

export async function start(cwd: string, recipe?: RecipeChoice) {
  const reply = await call("session/new", { cwd, mcpServers: [], _meta: { agent: recipe ?? {} } });
  const chat = new Chat(reply.sessionId);
  chat.opened(reply);
  follow(chat, recipe ? chat.id : "new");
  folder.value = chat.cwd;
  return chat;
}

export async function open(id: string) {
  if (find(id)) return;
  const chat = new Chat(id);
  follow(chat, id);
  try {
    await chat.load(folder.value);
    folder.value = chat.cwd;
    release();
  } catch (error) {
    forget(chat);
    throw error;
  }
}

export async function remove(sessionId: string) {
  await call("session/delete", { sessionId });
  await refreshSessions();
}

function forget(chat: Chat) {
  unsent.set(chat.hasBegun ? chat.id : "new", [chat.draft.value, chat.attachments.value]);
  followed.value = followed.value.filter((other) => other !== chat);
}

/** Lets go of the sessions that are out of sight and idle, so that the terminal can take them up. */
export function release() {
  for (const chat of followed.value) {
    if (isShown(chat.id) || chat.running.value || !chat.loaded.value) continue;
    forget(chat);
    call("_agent/session/leave", { sessionId: chat.id }).catch(console.warn);
  }
}

export function receive(message: Incoming) {
  switch (message.method) {
    case "_agent/changed":
      revisions[message.params.topic].value++;
      if (message.params.topic === "settings") refreshInfo().catch(console.warn);
      return;
    case "$/cancel_request":
      for (const chat of followed.value) chat.dropQuestion(message.params.requestId);
      return;
    case "_agent/sign_in":
      signInPrompt.value = message.params;
      return;
    case "_agent/sign_in/ended":
      if (signInPrompt.value?.sessionId === message.params.sessionId) signInPrompt.value = undefined;
      return;
    case "_agent/warning":
      setupWarning.value = message.params.text;
      return;
  }
  find(message.params.sessionId)?.receive(message);
  const isTitle = message.method === "session/update" && message.params.update.sessionUpdate === "session_info_update";
  if (isTitle || message.method === "_agent/turn") refreshSessions();
  if (message.method === "_agent/turn" && !message.params.running) release();
}
