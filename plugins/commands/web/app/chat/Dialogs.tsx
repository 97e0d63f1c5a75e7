// The dialog that is open over a chat.
import { ExtensionList } from "../pages/Extensions";
import { call } from "../state/agent";
import type { Chat } from "../state/chat";
import { go } from "../state/route";
import { Field, Loaded } from "../ui/controls";
import { Dialog, FormDialog } from "../ui/Dialog";
import { useLoad } from "../ui/hooks";
import { closeDialog, dialog } from "./dialog";
import { Mode, Model } from "./Options";
import { Rewind } from "./Rewind";

interface Props {
  chat: Chat;
  title: string;
}

export function Dialogs({ chat, title }: Props) {
  switch (dialog.value) {
    case "rewind":
      return <Rewind chat={chat} onClose={closeDialog} />;
    case "rename":
      return <Rename chat={chat} title={title} />;
    case "delete":
      return <Delete chat={chat} title={title} />;
    case "discard":
      return <Discard chat={chat} />;
    case "help":
      return <Help chat={chat} />;
    case "mode":
      return <Mode chat={chat} />;
    case "model":
      return <Model chat={chat} />;
    case "extensions":
      return (
        <Dialog title="Extensions" wide onClose={closeDialog}>
          <ExtensionList sessionId={chat.lastOpenId.value} onSwitched={(id, on) => chat.noteExtension(id, on)} />
        </Dialog>
      );
    default:
      return null;
  }
}

function Rename({ chat, title }: Props) {
  async function rename(form: FormData) {
    await call("_agent/session/rename", { sessionId: chat.id, title: String(form.get("title")) });
    closeDialog();
  }
  return (
    <FormDialog title="Rename this chat" verb="Rename" onSubmit={rename} onClose={closeDialog}>
      <Field label="Name">
        {(control) => (
          <input
            {...control}
            name="title"
            required
            defaultValue={title}
            onFocus={(event) => event.currentTarget.select()}
          />
        )}
      </Field>
    </FormDialog>
  );
}

function Delete({ chat, title }: Props) {
  async function remove() {
    await call("session/delete", { sessionId: chat.id });
    go("new", "", "replaceState");
  }
  return (
    <FormDialog title="Delete this chat?" verb="Delete" danger onSubmit={remove} onClose={closeDialog}>
      <p>“{title}” will be gone for good. Your files stay as they are.</p>
    </FormDialog>
  );
}

function Discard({ chat }: { chat: Chat }) {
  async function discard() {
    chat.draft.discard();
    closeDialog();
  }
  return (
    <FormDialog title="Discard this draft?" verb="Discard" danger onSubmit={discard} onClose={closeDialog}>
      <p>What you have typed, attached and chosen for this new chat will be gone.</p>
    </FormDialog>
  );
}

function Help({ chat }: { chat: Chat }) {
  const list = useLoad(() => call("_agent/session/commands", { sessionId: chat.id }));
  return (
    <Dialog title="Commands" wide onClose={closeDialog}>
      <Loaded from={list}>
        {({ commands }) => (
          <dl class="help" tabIndex={0}>
            {commands.map(({ names, usage, about }) => (
              <div key={names[0]}>
                <dt>
                  <b>{names.join(", ")}</b> <small>{usage}</small>
                </dt>
                <dd>{about}</dd>
              </div>
            ))}
          </dl>
        )}
      </Loaded>
    </Dialog>
  );
}
