import { X } from "lucide-preact";
import type { Chat } from "../state/chat";
import { offeredForReview } from "../state/notices";
import { IconButton, Problem } from "../ui/controls";
import { focusBox } from "./dialog";

export function Notices({ chat }: { chat: Chat }) {
  const { notices } = chat.view;
  function dismiss(text: string) {
    notices.drop((notice) => notice.text === text);
    focusBox();
  }
  const shown = notices.all.value.filter(({ text }) => !offeredForReview.value.some((path) => text.startsWith(path)));
  return (
    <div class="column notices" aria-live="polite">
      {shown.map(({ text, isError }) => (
        <div key={text} class="row">
          <div class="grow">{isError ? <Problem text={text} /> : <p class="caution">{text}</p>}</div>
          <IconButton icon={X} label="Dismiss" onClick={() => dismiss(text)} />
        </div>
      ))}
    </div>
  );
}
