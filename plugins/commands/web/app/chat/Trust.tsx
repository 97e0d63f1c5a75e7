import { useLayoutEffect, useState } from "preact/hooks";
import { call } from "../state/agent";
import { revisions } from "../state/changes";
import { offeredForReview } from "../state/notices";
import { Verbatim } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { revealed, shortPath } from "../ui/format";
import { useLoad } from "../ui/hooks";

/** Offers the folder's own settings and hooks, which do nothing until the user has read and trusted them. */
export function Trust({ cwd }: { cwd: string }) {
  const [isOpen, setOpen] = useState(false);
  const untrusted = useLoad(() => call("_agent/trust", { cwd }), [cwd, isOpen, revisions.settings.value]);
  const files = untrusted.value?.files;
  useLayoutEffect(() => {
    offeredForReview.value = files?.map(({ path }) => path) ?? [];
    return () => {
      offeredForReview.value = [];
    };
  }, [files]);
  if (!files?.length) return null;
  // A file that has changed meanwhile is refused, and is then shown as it is.
  const grant = async () => {
    for (const { path, text } of files) await call("_agent/trust/grant", { cwd, path, text });
    setOpen(false);
  };
  return (
    <div class="caution row">
      <span class="grow">This folder has settings of its own. They are not used until you trust them.</span>
      <button type="button" onClick={() => setOpen(true)}>
        Review
      </button>
      {isOpen && (
        <FormDialog title="Trust these files?" verb="Trust them" wide onSubmit={grant} onClose={() => setOpen(false)}>
          <p>
            They can run programs on this computer, and send your keys elsewhere. Trust them only if you know who wrote
            them.
          </p>
          {files.map(({ path, text, changed }) => (
            <div key={path} class="field">
              <b>{revealed(shortPath(path))}</b>
              {changed && <small>It has changed since you last trusted it.</small>}
              <Verbatim>{revealed(text)}</Verbatim>
            </div>
          ))}
        </FormDialog>
      )}
    </div>
  );
}
