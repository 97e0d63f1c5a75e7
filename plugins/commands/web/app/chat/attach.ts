// Files from the user's computer as blocks of a prompt.
import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { Chat } from "../state/chat";

const MB = 1024 * 1024;
const MOST_IN_ALL = 16 * MB;
const MOST_TEXT = MB;
const IMAGES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const ADVICE = "Put it in the working folder, and ask about it by name.";

/** Attaches all that it can, and then fails with the reasons for the rest. */
export async function attach(chat: Chat, files: File[]) {
  const problems: string[] = [];
  for (const file of files) {
    try {
      const total = chat.draft.attachments.reduce((sum, it) => sum + it.size, file.size);
      if (total > MOST_IN_ALL) throw new Error(`would bring the attachments over ${MOST_IN_ALL / MB} MB.`);
      const block = await blockOf(file);
      chat.draft.attachments = [...chat.draft.attachments, { name: file.name, size: file.size, block }];
    } catch (error) {
      problems.push(`${file.name} ${error instanceof DOMException ? "cannot be read." : (error as Error).message}`);
    }
  }
  if (problems.length) throw new Error([...problems, ADVICE].join(" "));
}

async function blockOf(file: File): Promise<ContentBlock> {
  const [uri, mimeType] = [`attachment:///${file.name}`, file.type];
  if (IMAGES.includes(mimeType)) return { type: "image", mimeType, data: await base64(file) };
  if (mimeType === "application/pdf")
    return { type: "resource", resource: { uri, mimeType, blob: await base64(file) } };
  return { type: "resource", resource: { uri, text: await text(file) } };
}

function base64(file: File) {
  return new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(`${reader.result}`.split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

async function text(file: File): Promise<string> {
  if (file.size > MOST_TEXT) throw new Error(`is over ${MOST_TEXT / MB} MB.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()] ?? "utf-8";
  const text = new TextDecoder(encoding).decode(bytes);
  if (text.includes("\0") || text.includes("\ufffd")) throw new Error("is not a picture, a PDF or Unicode text.");
  return text;
}
