// Attaching files to a draft: by the paper clip, by dropping them, or by pasting.
import { FileText, Paperclip, X } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import type { Chat } from "../state/chat";
import { IconButton } from "../ui/controls";
import { beingAttached } from "./attach";
import { imageUrl } from "./Blocks";

type AddFiles = (files: FileList | null | undefined, event?: Event) => void;

export function AttachButton({ onFiles }: { onFiles: AddFiles }) {
  const picker = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const stop = new AbortController();
    const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
    addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault(), { signal: stop.signal });
    addEventListener("drop", (event) => onFiles(event.dataTransfer?.files, event), { signal: stop.signal });
    return () => stop.abort();
  }, []);
  return (
    <>
      <IconButton icon={Paperclip} label="Attach files" onClick={() => picker.current?.click()} />
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          onFiles(currentTarget.files);
          currentTarget.value = "";
        }}
      />
    </>
  );
}

export function Attachments({ chat }: { chat: Chat }) {
  const { draft } = chat;
  const coming = beingAttached(chat);
  if (!draft.attachments.length && !coming.length) return null;
  function remove(place: number) {
    draft.attachments = draft.attachments.toSpliced(place, 1);
  }
  return (
    <ul class="row wrap" aria-label="Attachments">
      {draft.attachments.map(({ name, block }, place) => (
        <li key={place} class="attachment row">
          {block.type === "image" ? <img src={imageUrl(block)} alt="" /> : <FileText />}
          <span class="clip">{name}</span>
          <IconButton icon={X} label={`Remove ${name}`} onClick={() => remove(place)} />
        </li>
      ))}
      {coming.map((file, place) => (
        <li key={`coming-${place}`} class="hint loading clip">
          Attaching {file.name}…
        </li>
      ))}
    </ul>
  );
}
