import { useRef } from "preact/hooks";
import type { Chat } from "../state/chat";
import { textOf } from "./Blocks";

/** Tells a screen reader how the turn stands. A reply is read once it is whole, not word by word. */
export function Announcer({ chat }: { chat: Chat }) {
  const hasRun = useRef(false);
  hasRun.current ||= chat.running.value;
  const last = chat.items.value.at(-1);
  let news = "";
  if (chat.questions.value.length) news = "Your answer is needed, just before the message box.";
  else if (chat.running.value) news = "Working.";
  else if (hasRun.current) news = `Finished. ${last?.type === "agent" ? textOf(last.blocks).slice(0, 1000) : ""}`;
  return (
    <p class="unseen" role="status">
      {news}
    </p>
  );
}
