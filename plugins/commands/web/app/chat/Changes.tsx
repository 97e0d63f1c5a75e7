// All that a chat has changed in the files, as one diff.
import { RefreshCw, X } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import type { ChangedFile } from "../protocol/chat";
import { call } from "../state/agent";
import type { Chat } from "../state/chat";
import { Diff } from "../text/Diff";
import { IconButton, Problem } from "../ui/controls";
import { revealed } from "../ui/format";
import { useLoad } from "../ui/hooks";
import { focusBox, showChanges } from "./dialog";

const FILES_AT_ONCE = 50;

export function Changes({ chat }: { chat: Chat }) {
  // The files are compared between turns. A rewind adds to the history, and so has them compared again.
  const isIdle = chat.isOpen.value && !chat.running.value;
  const loading = useLoad(
    async () => (isIdle ? await call("_agent/session/diff", { sessionId: chat.id }) : undefined),
    [isIdle, isIdle && chat.view.items.value.length],
  );
  const last = useRef(loading.value);
  last.current = loading.value ?? last.current;
  const { files, unrecorded = [] } = last.current ?? {};
  const [shown, setShown] = useState(FILES_AT_ONCE);

  function close() {
    showChanges(false);
    requestAnimationFrame(focusBox);
  }

  return (
    <section class="changes" aria-labelledby="changes">
      <div class="row">
        <h2 id="changes" class="grow">
          Changes{files?.length ? ` in ${files.length} ${files.length === 1 ? "file" : "files"}` : ""}
        </h2>
        <IconButton icon={RefreshCw} label="Compare again" disabled={!isIdle} onClick={loading.reload} />
        <IconButton icon={X} label="Close the changes" onClick={close} />
      </div>
      <div class="scroll stack">
        <Problem text={loading.error} />
        {chat.running.value && <p class="hint">This turn's changes will show when it ends.</p>}
        {unrecorded.length > 0 && <p class="caution">Changes in turn {unrecorded.join(", ")} are not all on record.</p>}
        {files?.length === 0 && <p class="hint">No file has changed.</p>}
        {files?.slice(0, shown).map((file) => (
          <File key={file.path} file={file} />
        ))}
        {files && files.length > shown && (
          <button type="button" class="quiet" onClick={() => setShown(shown + FILES_AT_ONCE)}>
            Show more files ({files.length - shown} left)
          </button>
        )}
      </div>
    </section>
  );
}

function File({ file: { path, change, isText, before, after } }: { file: ChangedFile }) {
  const name = change === "changed" ? path : `${path} (${change})`;
  if (isText && before !== after) return <Diff path={name} before={before ?? ""} after={after ?? ""} />;
  return (
    <p>
      {revealed(name)} <small>{isText ? "Its text is the same." : "It is binary, or too large to compare."}</small>
    </p>
  );
}
