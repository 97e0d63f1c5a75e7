import { FileDiff, History, Pencil, Trash2 } from "lucide-preact";
import { useLayoutEffect } from "preact/hooks";
import { NOT_FOUND, Refusal } from "../protocol/socket";
import type { Chat } from "../state/chat";
import { href } from "../state/route";
import { shown, startIn } from "../state/shown";
import { Empty, IconButton } from "../ui/controls";
import { FolderButton } from "../ui/FolderChooser";
import { Page, Screen } from "../ui/Page";
import { Announcer } from "./Announcer";
import { Changes } from "./Changes";
import { Composer } from "./Composer";
import { Dialogs } from "./Dialogs";
import { closeDialog, openDialog, showChanges, showsChanges } from "./dialog";
import { Obstacle } from "./Obstacle";
import { Plan } from "./Plan";
import { Questions } from "./Questions";
import { Transcript } from "./Transcript";
import { Trust } from "./Trust";
import { Welcome } from "./Welcome";

export function ChatPage() {
  const chat = shown.value;
  const failure = chat?.failure.value;
  if (!chat?.isNew && failure instanceof Refusal && failure.code === NOT_FOUND) return <Gone />;
  if (chat?.draft.isLoaded.value && (chat.cwd || failure)) return <Conversation key={chat.key} chat={chat} />;
  return (
    <Page title={chat?.isNew ? "New chat" : "Chat"}>
      <p class="hint loading">Getting ready…</p>
    </Page>
  );
}

function Gone() {
  return (
    <Page title="Chat">
      <Empty icon={Trash2}>
        This chat has been deleted. <a href={href("new")}>Start another</a>
      </Empty>
    </Page>
  );
}

function Conversation({ chat }: { chat: Chat }) {
  useLayoutEffect(() => closeDialog, []);
  const title = chat.isNew ? (chat.draft.choices?.title ?? "New chat") : chat.about.value.title || "Untitled";
  const hasPanel = !chat.isNew && showsChanges();
  return (
    <Screen title={title} tools={<Tools chat={chat} />}>
      <div class="chat" data-panel={hasPanel}>
        <div class="chat-main">
          <Transcript chat={chat} before={chat.isNew && <Welcome chat={chat} />}>
            <Questions chat={chat} />
          </Transcript>
          <div class="column dock">
            <Obstacle chat={chat} />
            {chat.isNew && <Trust cwd={chat.cwd} />}
            <Plan entries={chat.view.plan.value} />
            <Composer chat={chat} />
          </div>
        </div>
        {hasPanel && <Changes chat={chat} />}
      </div>
      <Announcer chat={chat} />
      <Dialogs chat={chat} title={title} />
    </Screen>
  );
}

function Tools({ chat }: { chat: Chat }) {
  const folder = chat.cwd && <FolderButton path={chat.cwd} onChoose={startIn} />;
  if (chat.isNew) {
    return (
      <>
        {folder}
        {chat.draft.hasChoices && <IconButton icon={Trash2} label="Discard" onClick={() => openDialog("discard")} />}
      </>
    );
  }
  const [isRunning, isClosed] = [chat.running.value, !chat.isOpen.value];
  return (
    <>
      {folder}
      <IconButton icon={FileDiff} label="Changes" disabled={isClosed} onClick={() => showChanges(!showsChanges())} />
      <IconButton icon={History} label="Rewind" disabled={isRunning || isClosed} onClick={() => openDialog("rewind")} />
      <IconButton icon={Pencil} label="Rename" onClick={() => openDialog("rename")} />
      <IconButton icon={Trash2} label="Delete" disabled={isRunning} onClick={() => openDialog("delete")} />
    </>
  );
}
