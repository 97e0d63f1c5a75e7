import { useState } from "preact/hooks";
import type { FileChange, Restore } from "../protocol/methods";
import { call } from "../state/agent";
import type { Chat } from "../state/chat";
import { Diff } from "../text/Diff";
import { Field, Loaded } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { useLoad } from "../ui/hooks";

const CHANGES = {
  restore: "goes back",
  delete: "will be deleted",
  create: "comes back",
  keep: "stays",
};

export function Rewind({ chat, onClose }: { chat: Chat; onClose(): void }) {
  const sessionId = chat.id;
  const [chosen, setChosen] = useState<number>();
  const [restore, setRestore] = useState<Restore>("both");
  const turns = useLoad(async () => (await call("_agent/rewind/turns", { sessionId })).turns.toReversed());
  const turn = chosen ?? turns.value?.[0]?.turn;
  const plan = useLoad(
    async () => (turn === undefined ? undefined : { turn, ...(await call("_agent/rewind/plan", { sessionId, turn })) }),
    [turn],
  );

  async function submit() {
    if (turn === undefined) return;
    // The conversation shows which files could not go back.
    await call("_agent/rewind", { sessionId, turn, restore });
    onClose();
  }

  const isReady = turn !== undefined && (restore === "chat" || plan.value?.turn === turn);
  return (
    <FormDialog title="Rewind" verb="Rewind" wide disabled={!isReady} onSubmit={submit} onClose={onClose}>
      <Loaded from={turns}>
        {(turns) => (
          <Field label="Go back to before" hint={turns.length ? "A rewind can itself be rewound." : "Nothing yet."}>
            {(control) => (
              <select {...control} value={turn} onChange={(event) => setChosen(Number(event.currentTarget.value))}>
                {turns.map(({ turn, text }) => (
                  <option key={turn} value={turn}>
                    {turn}. {text.slice(0, 80)}
                  </option>
                ))}
              </select>
            )}
          </Field>
        )}
      </Loaded>
      <Field label="Take back">
        {(control) => (
          <select {...control} value={restore} onChange={(event) => setRestore(event.currentTarget.value as Restore)}>
            <option value="both">The files and the conversation</option>
            <option value="files">Only the files</option>
            <option value="chat">Only the conversation</option>
          </select>
        )}
      </Field>
      {restore !== "chat" && turn !== undefined && (
        <Loaded from={plan}>{(plan) => plan && <Changes files={plan.files} unrecorded={plan.unrecorded} />}</Loaded>
      )}
    </FormDialog>
  );
}

function Changes({ files, unrecorded }: { files: FileChange[]; unrecorded: number[] }) {
  return (
    <>
      {unrecorded.length > 0 && <p class="caution">Changes in turn {unrecorded.join(", ")} are not all on record.</p>}
      {!files.length && <p class="hint">No file will change.</p>}
      {files.map((file) => {
        const remark = file.kept ?? (file.presumed ? "changed while a command ran" : undefined);
        const name = `${file.path} ${CHANGES[file.change]}${remark ? ` (${remark})` : ""}`;
        const hasDiff = file.change !== "keep" && (file.now ?? file.then) != null;
        if (!hasDiff) return <p key={file.path}>{name}</p>;
        return <Diff key={file.path} path={name} before={file.now ?? ""} after={file.then ?? ""} />;
      })}
    </>
  );
}
