// The chat on screen. It follows the address, and the address follows it when a new chat begins.
import { effect, signal, untracked } from "@preact/signals";
import type { RecipeChoice } from "../protocol/recipes";
import { call, info, status } from "./agent";
import { revisions } from "./changes";
import { Chat } from "./chat";
import { type Draft, draftOf, isNewId, makeNewId } from "./draft";
import { go, route } from "./route";
import { submit } from "./sending";
import { folder, unsent } from "./sessions";
import { needsSetup } from "./setup";

export const shown = signal<Chat | undefined>(undefined);

/** The draft that "New chat" has last led to in this tab. */
let lastNew = makeNewId();

function show(chat?: Chat) {
  shown.value?.leave();
  shown.value = chat;
}

function newDraft(id: string) {
  const draft = draftOf(id);
  draft.usual = { cwd: folder.value, launchedIn: info.value.cwd };
  return draft;
}

/** "New chat" goes back to one that was begun and not sent, so that what was chosen there still holds. */
function idOfNewChat() {
  if (draftOf(lastNew).hasChoices) return lastNew;
  const stored = unsent.value.find(({ choices }) => !choices?.recipe && choices?.launchedIn === info.value.cwd);
  return stored?.id ?? lastNew;
}

function followAddress({ page, id }: typeof route.value) {
  if (page !== "chat" && page !== "new") return show();
  if (page === "new" ? !isNewId(id) : !id) return go("new", idOfNewChat(), "replaceState");
  if (shown.value?.draft.id === id) return;
  const chat = new Chat(isNewId(id) ? newDraft(id) : draftOf(id));
  show(chat);
  chat.open();
}

function followChat(chat: Chat, draft: Draft) {
  if (!draft.isLoaded.value) return;
  if (chat.isNew && !draft.choices?.recipe) lastNew = draft.id;
  if (!chat.isNew && route.peek().page === "new") go("chat", draft.id, "replaceState");
  if (chat.isOpen.value) folder.value = chat.cwd;
}

/** Calls `act` for the chat on screen whenever `read` would give something else. */
function whenChanged(read: () => unknown, act: (chat: Chat) => unknown) {
  let last = read();
  effect(() => {
    const now = read();
    if (now !== last) untracked(() => shown.value && act(shown.value));
    last = now;
  });
}

export function keepShown() {
  whenChanged(
    () => status.value,
    (chat) => status.value === "connected" && chat.open(),
  );
  whenChanged(
    () => revisions.drafts.value,
    (chat) => chat.draft.load(),
  );
  whenChanged(
    () => shown.value?.isNew && shown.value.draft.isLoaded.value && shown.value.makings,
    (chat) => chat.renew(),
  );
  // No news comes of a chat that is only read. Opening one that has failed would itself change the chats.
  whenChanged(
    () => revisions.chats.value,
    (chat) => ["in_use", "folder"].includes(chat.about.value.obstacle?.kind ?? "") && chat.open(),
  );
  effect(() => {
    const address = route.value;
    if (needsSetup.value) untracked(show);
    else if (status.value === "connected") untracked(() => followAddress(address));
  });
  effect(() => {
    if (shown.value) followChat(shown.value, shown.value.draft);
  });
}

/** Goes to a new chat in `cwd`. One that is on screen keeps all else that was chosen for it. */
export async function startIn(cwd: string) {
  const draft = shown.value?.isNew ? shown.value.draft : newDraft(idOfNewChat());
  await draft.load();
  draft.choose({ cwd });
  if (route.value.id !== draft.id) go("new", draft.id);
}

/** Sends the recipe's task, unless there is none, or the folder has settings that the user has yet to review. */
export async function startRecipe(cwd: string, title: string, recipe: RecipeChoice) {
  const asked = route.value;
  const { files } = await call("_agent/trust", { cwd });
  const draft = draftOf(makeNewId());
  // Nothing is stored before the task is known, or a reload would find the recipe without it.
  draft.usual = { cwd, launchedIn: info.value.cwd, recipe, title };
  const chat = new Chat(draft);
  await chat.open();
  if (!chat.isOpen.value || route.value !== asked) {
    chat.leave();
    if (chat.failure.value) throw chat.failure.value;
    return;
  }
  draft.text = chat.about.value.prompt ?? "";
  draft.choose({});
  show(chat);
  go("new", draft.id, "replaceState");
  if (!files.length) await submit(chat).catch((error) => chat.fail(error));
}
