import { useState } from "preact/hooks";
import { info } from "../state/agent";
import type { Chat } from "../state/chat";
import { href } from "../state/route";
import { Problem } from "../ui/controls";
import { FolderChooser } from "../ui/FolderChooser";

/** Why nothing can be sent in a chat, and the way on. */
export function Obstacle({ chat }: { chat: Chat }) {
  const { obstacle } = chat.about.value;
  const failure = chat.failure.value?.message ?? (obstacle?.kind === "error" ? obstacle.text : undefined);
  if (failure) {
    return (
      <div class="stack">
        <Problem text={failure} />
        <div class="row wrap">
          <button type="button" onClick={() => chat.open()}>
            Try again
          </button>
          <a class="button" href={href("setup")}>
            Set up a model
          </a>
        </div>
      </div>
    );
  }
  if (obstacle?.kind === "folder") return <FolderIsGone chat={chat} text={obstacle.text} />;
  if (!obstacle) return null;
  return <p class="caution">You can only read this chat for now. {obstacle.text}</p>;
}

function FolderIsGone({ chat, text }: { chat: Chat; text: string }) {
  const [isChoosing, setChoosing] = useState(false);
  return (
    <div class="caution row wrap">
      <span class="grow">{text} Where should this chat go on?</span>
      <button type="button" onClick={() => setChoosing(true)}>
        Choose a folder
      </button>
      {isChoosing && (
        <FolderChooser path={info.value.home} onChoose={(path) => chat.open(path)} onClose={() => setChoosing(false)} />
      )}
    </div>
  );
}
