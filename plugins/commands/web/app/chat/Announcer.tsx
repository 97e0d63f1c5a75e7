import { useRef } from "preact/hooks";
import type { Chat } from "../state/chat";
import type { Item } from "../state/history";
import { textOf } from "./Blocks";

function wordsOf(item?: Item) {
  if (item?.type === "agent") return textOf(item.blocks);
  return item?.type === "note" ? item.text : "";
}

/** Tells a screen reader how the turn stands. A reply is read once it is whole, not word by word. */
export function Announcer({ chat }: { chat: Chat }) {
  const hasRun = useRef(false);
  hasRun.current ||= chat.running.value;
  const last = chat.view.items.value.at(-1);
  // An error announces itself.
  const hasFailed = last?.type === "note" && last.kind === "error";
  let news = "";
  if (chat.questions.value.length) news = "Your answer is needed, just before the message box.";
  else if (chat.running.value) news = "Working.";
  else if (hasRun.current && !hasFailed) news = `Finished. ${wordsOf(last).slice(0, 1000)}`;
  return (
    <p class="unseen" role="status">
      {news}
    </p>
  );
}
