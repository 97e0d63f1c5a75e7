import { X } from "lucide-preact";
import type { Chat } from "../state/chat";
import { IconButton, Problem } from "../ui/controls";
import { focusBox } from "./dialog";

export function Notices({ chat: { notices } }: { chat: Chat }) {
  function dismiss(text: string) {
    notices.drop((notice) => notice.text === text);
    focusBox();
  }
  return (
    <div class="column notices" aria-live="polite">
      {notices.all.value.map(({ text, isError }) => (
        <div key={text} class="row">
          <div class="grow">{isError ? <Problem text={text} /> : <p class="caution">{text}</p>}</div>
          <IconButton icon={X} label="Dismiss" onClick={() => dismiss(text)} />
        </div>
      ))}
    </div>
  );
}
