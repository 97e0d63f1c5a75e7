import { Trust } from "../../chat/Trust";
import { FolderButton } from "../../ui/FolderChooser";
import { revealed, shortPath } from "../../ui/format";

/** The folder that a schedule works in, as a part of its form. */
export function Where({ cwd, onChoose }: { cwd: string; onChoose(path: string): void }) {
  return (
    // The dialogs of these two have forms of their own, which must not submit the one around them.
    <div class="field schedule-folder" onSubmit={(event) => event.stopPropagation()}>
      <b>Folder</b>
      <small>{revealed(shortPath(cwd))}</small>
      <FolderButton path={cwd} onChoose={onChoose} />
      <Trust cwd={cwd} />
    </div>
  );
}
