// Sending a chat's draft: as a turn, as steering, or as a command. It leaves the box only once the agent has it.
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { batch, effect } from "@preact/signals";
import type { Attachment, OwnCommand } from "../protocol/chat";
import { Disconnected } from "../protocol/socket";
import { fileName } from "../text/fileName";
import { call, send, status } from "./agent";
import type { Chat } from "./chat";

export interface Typed {
  command: OwnCommand;
  rest: string;
}

/** Gives the command, if it is one for the app itself. During a turn, a `followUp` waits for the answer. */
export async function submit(chat: Chat, followUp = false): Promise<Typed | undefined> {
  const { text, attachments, isEmpty } = chat.draft;
  if (isEmpty || chat.isSending.value) return;
  chat.isSending.value = true;
  try {
    return await chat.inOrder(() => deliver(chat, text, attachments, followUp));
  } finally {
    chat.isSending.value = false;
  }
}

async function deliver(chat: Chat, text: string, attachments: Attachment[], followUp: boolean) {
  if (!chat.isOpen.value) throw new Error("Nothing was sent, as this chat is not open.");
  const line = text.trimEnd();
  const { kind, rest = "" } = line.startsWith("/")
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
  if (!chat.running.value || !(await steer(chat, prompt, followUp))) await beginTurn(chat, prompt);
  batch(() => {
    takeOut(chat, text, sent);
    if (chat.isNew) chat.begin();
  });
}

/** False if the turn has ended first. */
export async function steer(chat: Chat, prompt: ContentBlock[], followUp = false) {
  const _meta = { agent: { typed: true, followUp } };
  const { isTooLate } = await call("_agent/session/steer", { sessionId: chat.id, prompt, _meta });
  return !isTooLate;
}

/** Ends when the turn has begun. How the turn ends is told to every tab alike. */
async function beginTurn(chat: Chat, prompt: ContentBlock[]) {
  await until(() => !chat.running.value);
  const tag = crypto.randomUUID();
  const turn = call("session/prompt", { sessionId: chat.id, prompt, _meta: { agent: { typed: true, tag } } });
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
  if (draft.text.startsWith(text)) draft.text = draft.text.slice(text.length);
  if (attachments.length) draft.attachments = draft.attachments.filter((it) => !attachments.includes(it));
  draft.save();
}

/** Puts the messages that wait for the model back into the box. */
export async function takeBack(chat: Chat) {
  const { content } = await call("_agent/session/take_back", { sessionId: chat.id });
  const { draft } = chat;
  const texts = content.flatMap((block) => (block.type === "text" ? block.text : []));
  const attachments = content.filter((block) => block.type !== "text").map(asAttachment);
  draft.text = [...texts, draft.text].filter(Boolean).join("\n\n");
  if (attachments.length) draft.attachments = [...attachments, ...draft.attachments];
}

function asAttachment(block: ContentBlock): Attachment {
  const name = block.type === "resource" ? fileName(block.resource.uri) : "Picture";
  return { name, size: JSON.stringify(block).length, block };
}

export async function stop(chat: Chat) {
  if (chat.waiting.value.length) await takeBack(chat).catch(console.warn);
  send({ method: "session/cancel", params: { sessionId: chat.id } });
  for (const { id, method } of chat.questions.value) {
    chat.answer(id, method === "elicitation/create" ? { action: "cancel" } : { outcome: { outcome: "cancelled" } });
  }
}
