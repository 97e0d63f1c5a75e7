import { ArrowUp, FileText, Paperclip, Square, X } from "lucide-preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { info, status } from "../state/agent";
import type { Attachment, Chat } from "../state/chat";
import { IconButton, Problem } from "../ui/controls";
import { useAction } from "../ui/hooks";
import { attach } from "./attachments";
import { imageUrl } from "./Blocks";
import { Meter } from "./Meter";
import { Options } from "./Options";

export function Composer({ chat }: { chat: Chat }) {
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const attaching = useAction();
  const [picked, setPicked] = useState(0);
  const draft = chat.draft.value;
  const isReady = status.value === "connected" && chat.loaded.value;
  const commands = chat.commands.value.filter(({ name }) => draft.startsWith("/") && `/${name}`.startsWith(draft));
  const command = commands[picked % commands.length];

  function write(text: string) {
    chat.draft.value = text;
    setPicked(0);
    box.current?.focus();
  }

  function add(files: FileList | null | undefined, event?: Event) {
    if (!files?.length) return;
    event?.preventDefault();
    const all = [...files];
    attaching.run(() => attach(chat, all));
  }

  function submit() {
    if (isReady) attaching.run(async () => void chat.submit());
    box.current?.focus();
  }

  function onKeyDown(event: KeyboardEvent) {
    // WebKit ends a composition before the key that confirms it, and marks that key with this code.
    if (event.isComposing || event.keyCode === 229 || event.shiftKey) return;
    const { key } = event;
    if (command && key === "ArrowDown") setPicked(picked + 1);
    else if (command && key === "ArrowUp") setPicked(picked + commands.length - 1);
    else if (command && (key === "Tab" || key === "Enter") && draft !== `/${command.name}`) write(`/${command.name} `);
    else if (key === "Enter") submit();
    else if (key === "Escape" && chat.running.value) chat.stop();
    else return;
    event.preventDefault();
  }

  useLayoutEffect(() => box.current?.focus(), []);
  useLayoutEffect(() => {
    box.current?.style.setProperty("height", "auto");
    box.current?.style.setProperty("height", `${box.current.scrollHeight}px`);
  }, [draft]);
  useEffect(() => {
    const stop = new AbortController();
    const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
    addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault(), { signal: stop.signal });
    addEventListener("drop", (event) => add(event.dataTransfer?.files, event), { signal: stop.signal });
    return () => stop.abort();
  }, []);

  return (
    <>
      <Problem text={attaching.error} />
      {command && (
        <div class="commands" id="commands" role="listbox" aria-label="Commands">
          {commands.map(({ name, description }) => (
            <button
              key={name}
              id={`command-${name}`}
              type="button"
              role="option"
              tabIndex={-1}
              aria-selected={name === command.name}
              onClick={() => write(`/${name} `)}
            >
              <b>/{name}</b> <small class="clip">{description}</small>
            </button>
          ))}
        </div>
      )}
      <div class="composer">
        {chat.attachments.value.length > 0 && (
          <ul class="row wrap" aria-label="Attachments">
            {chat.attachments.value.map((attachment, place) => (
              <Attached key={place} chat={chat} attachment={attachment} />
            ))}
          </ul>
        )}
        <textarea
          ref={box}
          rows={1}
          aria-label="Message"
          aria-controls={command && "commands"}
          aria-activedescendant={command && `command-${command.name}`}
          placeholder={`Ask ${info.value.displayName}, or type / for commands`}
          value={draft}
          onInput={(event) => write(event.currentTarget.value)}
          onKeyDown={onKeyDown}
          onPaste={(event) => event.clipboardData?.getData("text") || add(event.clipboardData?.files, event)}
        />
        <div class="row">
          <IconButton icon={Paperclip} label="Attach files" onClick={() => picker.current?.click()} />
          <input
            ref={picker}
            type="file"
            multiple
            hidden
            onChange={({ currentTarget }) => {
              add(currentTarget.files);
              currentTarget.value = "";
            }}
          />
          <Options chat={chat} />
          {chat.running.value ? (
            <IconButton class="primary" icon={Square} label="Stop" onClick={() => chat.stop()} />
          ) : (
            <IconButton
              class="primary"
              icon={ArrowUp}
              label="Send"
              disabled={!isReady || (!draft.trim() && !chat.attachments.value.length)}
              onClick={submit}
            />
          )}
        </div>
      </div>
      <Meter usage={chat.usage.value} />
    </>
  );
}

function Attached({ chat, attachment }: { chat: Chat; attachment: Attachment }) {
  const { name, block } = attachment;
  function remove() {
    chat.attachments.value = chat.attachments.value.filter((other) => other !== attachment);
  }
  return (
    <li class="attachment row">
      {block.type === "image" ? <img src={imageUrl(block)} alt="" /> : <FileText />}
      <span class="clip">{name}</span>
      <IconButton icon={X} label={`Remove ${name}`} onClick={remove} />
    </li>
  );
}
