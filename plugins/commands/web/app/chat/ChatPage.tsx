import { History, Pencil, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { call } from "../state/agent";
import type { Chat } from "../state/chat";
import { go, href, route } from "../state/route";
import { find, folder, open, refreshSessions, release, remove, sessions, start } from "../state/sessions";
import { Field, IconButton, Problem } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { FolderButton } from "../ui/FolderChooser";
import { useLoad } from "../ui/hooks";
import { Page, Screen } from "../ui/Page";
import { Announcer } from "./Announcer";
import { Composer } from "./Composer";
import { Plan } from "./Plan";
import { Questions } from "./Questions";
import { Rewind } from "./Rewind";
import { Transcript } from "./Transcript";
import { Trust } from "./Trust";
import { Welcome } from "./Welcome";

const NOT_FOUND = -32002;

function startIn(path: string) {
  folder.value = path;
  go("new");
}

export function NewChat() {
  const asked = route.value;
  const started = useLoad(async () => {
    const chat = await start(folder.value);
    if (route.value === asked) go("chat", chat.id, "replaceState");
    else release();
  }, [asked]);
  if (!started.error) return <Waiting title="New chat" />;
  return (
    <Page title="New chat" tools={<FolderButton path={folder.value} onChoose={startIn} />}>
      <Problem text={started.error} />
      <div class="row">
        <button type="button" onClick={started.reload}>
          Try again
        </button>
        <a class="button" href={href("setup")}>
          Set up a model
        </a>
      </div>
    </Page>
  );
}

export function ChatPage({ id }: { id: string }) {
  const chat = find(id);
  const opened = useLoad(() =>
    open(id).catch((error) => {
      // A chat in which nothing was said is not kept, but its address may be in the browser's history.
      const isGone = error.code === NOT_FOUND && !sessions.value.some((session) => session.sessionId === id);
      if (!isGone) throw error;
      if (route.value.id === id) go("new", "", "replaceState");
    }),
  );
  if (chat?.cwd) return <Conversation chat={chat} />;
  if (chat) return <Waiting title="Chat" />;
  return (
    <Page title="Chat">
      <Problem text={opened.error} />
      <div class="row">
        <button type="button" class="loading" onClick={opened.reload}>
          Try again
        </button>
      </div>
    </Page>
  );
}

function Waiting({ title }: { title: string }) {
  return (
    <Page title={title}>
      <p class="hint loading">Getting ready…</p>
    </Page>
  );
}

function Conversation({ chat }: { chat: Chat }) {
  const [dialog, setDialog] = useState<"rewind" | "rename" | "delete">();
  const close = () => setDialog(undefined);
  const title = chat.about.value.title || "New chat";
  const { hasBegun } = chat;

  async function rename(form: FormData) {
    const title = String(form.get("title")).trim();
    await call("_agent/session/rename", { sessionId: chat.id, title });
    chat.about.value = { ...chat.about.value, title };
    await refreshSessions();
    close();
  }

  const tools = (
    <>
      <FolderButton path={chat.cwd} onChoose={startIn} />
      {hasBegun && (
        <>
          <IconButton icon={History} label="Rewind" disabled={chat.running.value} onClick={() => setDialog("rewind")} />
          <IconButton icon={Pencil} label="Rename" onClick={() => setDialog("rename")} />
          <IconButton icon={Trash2} label="Delete" disabled={chat.running.value} onClick={() => setDialog("delete")} />
        </>
      )}
    </>
  );
  return (
    <Screen title={title} tools={tools}>
      <Transcript chat={chat} before={!hasBegun && <Welcome chat={chat} />}>
        <Questions chat={chat} />
      </Transcript>
      <div class="column dock">
        {!hasBegun && <Trust cwd={chat.cwd} onTrusted={() => startIn(chat.cwd)} />}
        <Plan entries={chat.plan.value} />
        <Composer chat={chat} />
      </div>
      <Announcer chat={chat} />
      {dialog === "rewind" && <Rewind chat={chat} onClose={close} />}
      {dialog === "rename" && (
        <FormDialog title="Rename this chat" verb="Rename" onSubmit={rename} onClose={close}>
          <Field label="Name">{(control) => <input {...control} name="title" required defaultValue={title} />}</Field>
        </FormDialog>
      )}
      {dialog === "delete" && (
        <FormDialog
          title="Delete this chat?"
          verb="Delete"
          danger
          onSubmit={() => remove(chat.id).then(() => go("new", "", "replaceState"))}
          onClose={close}
        >
          <p>“{title}” will be gone for good. Your files stay as they are.</p>
        </FormDialog>
      )}
    </Screen>
  );
}
