// Sending a chat's draft: as a turn, as steering, or as a command. It leaves the box only once the agent has it.
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { batch, effect } from "@preact/signals";
import type { Attachment, OwnCommand } from "../protocol/chat";
import { Disconnected } from "../protocol/socket";
import { call, send, status } from "./agent";
import type { Chat } from "./chat";

export interface Typed {
  command: OwnCommand;
  rest: string;
}

/** Gives the command, if it is one for the app itself. During a turn, a `followUp` waits for the answer. */
export async function submit(chat: Chat, followUp = false): Promise<Typed | undefined> {
  const { text, attachments, isEmpty } = chat.draft;
  if (isEmpty || chat.sending.value) return;
  const attempt = Symbol();
  chat.sending.value = attempt;
  try {
    const shownMode = chat.mode;
    return await chat.inOrder(async () => {
      await chat.catchUp();
      if (chat.sending.value !== attempt) return undefined;
      checkAsSeen(chat, shownMode, text, attachments);
      return deliver(chat, text, attachments, followUp);
    });
  } finally {
    if (chat.sending.value === attempt) chat.sending.value = undefined;
  }
}

/** Whether a message waits for the session to start. */
export const waitsForStart = (chat: Chat) => !!chat.sending.value && !chat.isOpen.value;

export function callOff(chat: Chat) {
  chat.sending.value = undefined;
}

/** A session can take seconds to start, and what the user saw when they pressed Send must still hold. */
function checkAsSeen({ isOpen, mode, draft }: Chat, shownMode: string | undefined, text: string, files: Attachment[]) {
  if (!isOpen.value) throw new Error("Nothing was sent, as this chat is not open.");
  if (shownMode && mode !== shownMode) throw new Error("Nothing was sent, as the mode has changed. Send it again.");
  const isKept = draft.text.startsWith(text) && files.every((file) => draft.attachments.includes(file));
  if (!isKept) throw new Error("Nothing was sent, as you changed the message while the chat was starting.");
}

async function deliver(chat: Chat, text: string, attachments: Attachment[], followUp: boolean) {
  const line = text.trimEnd();
  const { kind, rest = "" } = /^[/!]/.test(line)
    ? await call("_agent/session/meaning", { sessionId: chat.id, line })
    : { kind: "message" as const };
  if (kind !== "message" && kind !== "command") {
    takeOut(chat, text, []);
    return { command: kind, rest };
  }
  if (kind === "command" && chat.running.value)
    throw new Error("Stop the turn, or wait for its end, to use a command.");

  // Attachments wait for the next message, since with them a command would be one.
  const sent = kind === "command" ? [] : attachments;
  const prompt = sent.map((attachment) => attachment.block);
  if (line) prompt.unshift({ type: "text", text: line });
  // The agent clears the stored draft as it takes the message, and no earlier save may land after that.
  await chat.draft.save();
  const draft = kind === "message" ? chat.draft.id : undefined;
  if (!chat.running.value || !(await steer(chat, prompt, { followUp, draft }))) await beginTurn(chat, prompt, draft);
  // To write to a plan is to go on planning.
  for (const { id, method, params } of chat.questions.value) {
    if (method === "session/request_permission" && params.toolCall.kind === "switch_mode") {
      chat.answer(id, { outcome: { outcome: "selected", optionId: "reject_once" } });
    }
  }
  batch(() => {
    takeOut(chat, text, sent);
    if (chat.isNew) chat.begin();
  });
}

/** False if the turn has ended first. */
export async function steer(chat: Chat, prompt: ContentBlock[], how: { followUp?: boolean; draft?: string } = {}) {
  const _meta = { agent: { typed: true, ...how } };
  const { isTooLate } = await call("_agent/session/steer", { sessionId: chat.id, prompt, _meta });
  return !isTooLate;
}

/** Ends when the turn has begun. How the turn ends is told to every tab alike. */
async function beginTurn(chat: Chat, prompt: ContentBlock[], draft?: string) {
  await until(() => !chat.running.value);
  const tag = crypto.randomUUID();
  const turn = call("session/prompt", { sessionId: chat.id, prompt, _meta: { agent: { typed: true, tag, draft } } });
  await until(() => chat.turnTag.value === tag, turn);
}

/** Waits until `holds`, or for `instead`. */
function until(holds: () => boolean, instead?: Promise<unknown>) {
  let stop = () => {};
  return new Promise((resolve, reject) => {
    instead?.then(resolve, reject);
    stop = effect(() => {
      if (holds()) resolve(undefined);
      else if (status.value !== "connected") reject(new Disconnected());
    });
  }).finally(() => stop());
}

/** What has been typed or attached meanwhile stays. */
function takeOut({ draft }: Chat, text: string, attachments: Attachment[]) {
  draft.text = draft.text.startsWith(text) ? draft.text.slice(text.length) : draft.text;
  draft.attachments = draft.attachments.filter((it) => !attachments.includes(it));
}

/** Puts the messages that wait for the model back into the box. */
export async function takeBack(chat: Chat) {
  const { content } = await call("_agent/session/take_back", { sessionId: chat.id });
  chat.draft.putBack(content);
}

export async function stop(chat: Chat) {
  await takeBack(chat).catch(console.warn);
  send({ method: "session/cancel", params: { sessionId: chat.id } });
  for (const { id, method } of chat.questions.value) {
    chat.answer(id, method === "elicitation/create" ? { action: "cancel" } : { outcome: { outcome: "cancelled" } });
  }
}
