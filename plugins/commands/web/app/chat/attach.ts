// Files from the user's computer as blocks of a prompt. The agent says what each is, and whether a model can read it.
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { signal } from "@preact/signals";
import { call } from "../state/agent";
import type { Chat } from "../state/chat";
import { decodePicture, needsRedrawing, redraw } from "./shrink";

const MB = 1024 * 1024;
// Limit: the attachments of one message in the app together, in bytes. Past it: refused.
const MOST_IN_ALL = 16 * MB;
const BY_NAME = "Put it in the working folder, and ask about it by name.";

const underWay = signal<{ chat: Chat; file: File }[]>([]);

export const beingAttached = (chat: Chat) => underWay.value.filter((it) => it.chat === chat).map((it) => it.file);

/** Attaches all that it can, and then fails with the reasons for the rest. */
export async function attach(chat: Chat, files: File[]) {
  underWay.value = [...underWay.value, ...files.map((file) => ({ chat, file }))];
  const problems: string[] = [];
  for (const file of files) {
    try {
      const { size, block } = await read(file);
      checkRoom(file, size + chat.draft.attachments.reduce((sum, it) => sum + it.size, 0));
      chat.draft.attachments = [...chat.draft.attachments, { name: file.name, size, block }];
    } catch (error) {
      const unreadable = `${file.name} cannot be read. If it is a folder, attach its files, or name it with @.`;
      problems.push(error instanceof DOMException ? unreadable : (error as Error).message);
    }
    underWay.value = underWay.value.filter((it) => it.file !== file);
  }
  if (problems.length) throw new Error(problems.join("\n"));
}

function checkRoom(file: File, total: number) {
  if (total <= MOST_IN_ALL) return;
  throw new Error(`${file.name} would bring the attachments over ${MOST_IN_ALL / MB} MB. ${BY_NAME}`);
}

async function read(file: File) {
  const picture = await decodePicture(file);
  if (!picture) {
    const outcome = await askAgent(file, file);
    // The agent reads only a picture's header.
    if (outcome.block.type === "image") throw new Error(`${file.name} is damaged. Save or download it again.`);
    return outcome;
  }
  try {
    if (await needsRedrawing(file, picture)) return await askAgent(file, await redraw(picture));
    // A browser reads more formats than models do.
    return await askAgent(file, file).catch(async () => askAgent(file, await redraw(picture)));
  } finally {
    picture.close();
  }
}

async function askAgent(file: File, contents: Blob): Promise<{ size: number; block: ContentBlock }> {
  checkRoom(file, contents.size);
  const block = await call("_agent/attachments/read", { name: file.name, data: await base64(contents) });
  return { size: contents.size, block };
}

function base64(contents: Blob) {
  return new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(`${reader.result}`.split(";base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(contents);
  });
}
