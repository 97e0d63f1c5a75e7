import { ArrowUp, ListEnd, Square } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { info, status } from "../state/agent";
import type { Chat } from "../state/chat";
import { callOff, stop, submit, takeBack, waitsForStart } from "../state/sending";
import { IconButton, Problem } from "../ui/controls";
import { useAction } from "../ui/hooks";
import { AttachButton, Attachments } from "./Attachments";
import { attach, beingAttached } from "./attach";
import { carryOut } from "./commands";
import { Meter } from "./Meter";
import { Options } from "./Options";
import { Suggestions, useSuggestions } from "./Suggestions";
import { Waiting } from "./Waiting";

export function Composer({ chat }: { chat: Chat }) {
  const box = useRef<HTMLTextAreaElement>(null);
  const action = useAction();
  const attaching = useRef<Promise<unknown>>(Promise.resolve());
  const { text } = chat.draft;
  // Counted from the end, the cursor stays right when the text is changed from outside the box.
  const [afterCursor, setAfterCursor] = useState(0);
  const cursor = Math.max(0, text.length - afterCursor);
  const menu = useSuggestions(chat, text.slice(0, cursor), (line) => {
    chat.draft.text = line + text.slice(cursor);
    box.current?.focus();
  });
  const isRunning = chat.running.value;

  function noteCursor({ currentTarget }: { currentTarget: HTMLTextAreaElement }) {
    setAfterCursor(currentTarget.value.length - currentTarget.selectionEnd);
  }

  function add(files: FileList | null | undefined, event?: Event) {
    if (!files?.length) return;
    event?.preventDefault();
    const earlier = beingAttached(chat).length ? attaching.current : undefined;
    attaching.current = Promise.all([earlier, attach(chat, [...files])]);
    action.run(() => attaching.current);
  }

  function send(followUp = false) {
    box.current?.focus();
    if (chat.sending.value) return;
    action.run(async () => {
      if (beingAttached(chat).length) await attaching.current;
      const typed = await submit(chat, followUp);
      if (typed) await carryOut(chat, typed);
    });
  }

  function onKeyDown(event: KeyboardEvent) {
    // WebKit ends a composition before the key that confirms it, and marks that key with this code.
    if (event.isComposing || event.keyCode === 229 || event.shiftKey) return;
    const { key, altKey } = event;
    if (key === "ArrowUp" && altKey && chat.waiting.value.length) action.run(() => takeBack(chat));
    else if (menu && key === "ArrowDown") menu.move(1);
    else if (menu && key === "ArrowUp") menu.move(-1);
    else if (menu && key === "Escape") menu.dismiss();
    else if (menu && (key === "Tab" || (key === "Enter" && !menu.addsNothing))) menu.accept();
    else if (key === "Enter") send(altKey);
    else if (key === "Escape" && waitsForStart(chat)) callOff(chat);
    else if (key === "Escape" && isRunning) stop(chat);
    else return;
    event.preventDefault();
  }

  useLayoutEffect(() => box.current?.focus(), []);
  useLayoutEffect(() => {
    const element = box.current as HTMLTextAreaElement;
    element.style.setProperty("height", "auto");
    element.style.setProperty("height", `${element.scrollHeight}px`);
    if (element.selectionEnd !== cursor) element.setSelectionRange(cursor, cursor);
  }, [text]);

  return (
    <>
      <Problem text={action.error ?? chat.draft.problem.value} />
      <Waiting chat={chat} onTakeBack={() => action.run(() => takeBack(chat))} />
      {waitsForStart(chat) && (
        <div class="waiting row">
          <span class="grow">This will be sent once the chat has started…</span>
          <button type="button" class="quiet" onClick={() => callOff(chat)}>
            Do not send
          </button>
        </div>
      )}
      {menu && <Suggestions menu={menu} />}
      <div class="composer">
        <Attachments chat={chat} />
        <textarea
          ref={box}
          rows={1}
          dir="auto"
          aria-label="Message"
          aria-controls={menu && "suggestions"}
          aria-activedescendant={menu && `suggestion-${menu.picked}`}
          placeholder={isRunning ? "Add to this turn" : `Ask ${info.value.displayName}; / for commands, @ for files`}
          value={text}
          onInput={(event) => {
            noteCursor(event);
            action.forgetError();
            chat.draft.text = event.currentTarget.value;
          }}
          onKeyDown={onKeyDown}
          onKeyUp={noteCursor}
          onClick={noteCursor}
          onPaste={(event) => event.clipboardData?.getData("text") || add(event.clipboardData?.files, event)}
        />
        <div class="row">
          <AttachButton onFiles={add} />
          <Options chat={chat} />
          <Buttons chat={chat} onSend={send} />
        </div>
      </div>
      <Meter usage={chat.view.usage.value} />
    </>
  );
}

function Buttons({ chat, onSend }: { chat: Chat; onSend(followUp?: boolean): void }) {
  const isBlocked = status.value !== "connected" || !!chat.failure.value || !!chat.about.value.obstacle;
  const disabled = isBlocked || chat.draft.isEmpty;
  if (!chat.running.value) {
    return <IconButton class="primary" icon={ArrowUp} label="Send" disabled={disabled} onClick={() => onSend()} />;
  }
  const onStop = () => stop(chat);
  if (disabled) return <IconButton class="primary" icon={Square} label="Stop" onClick={onStop} />;
  return (
    <>
      <IconButton icon={Square} label="Stop" onClick={onStop} />
      <IconButton icon={ListEnd} label="Send after the answer" onClick={() => onSend(true)} />
      <IconButton class="primary" icon={ArrowUp} label="Send now" onClick={() => onSend()} />
    </>
  );
}
