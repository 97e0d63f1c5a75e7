import { ArrowUp, Folder, House } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, info } from "../state/agent";
import { sessions } from "../state/sessions";
import { IconButton, Loaded } from "./controls";
import { Dialog } from "./Dialog";
import { baseName, shortPath } from "./format";
import { useLoad } from "./hooks";

interface Props {
  path: string;
  onChoose(path: string): unknown;
}

export function FolderButton({ path, onChoose }: Props) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button
        type="button"
        class="folder"
        title={path}
        aria-label={`Folder: ${baseName(path)}`}
        onClick={() => setOpen(true)}
      >
        <Folder /> <span class="clip">{baseName(path)}</span>
      </button>
      {isOpen && <FolderChooser path={path} onChoose={onChoose} onClose={() => setOpen(false)} />}
    </>
  );
}

export function FolderChooser({ path: first, onChoose, onClose }: Props & { onClose(): void }) {
  const [path, setPath] = useState(first);
  const listing = useLoad(async () => {
    const asked = path.trim().replace(/^~(?=$|\/)/, () => info.value.home);
    const found = await call("_agent/folders", { path: asked });
    const folders = found.folders.filter((name) => !name.startsWith(".")).sort(new Intl.Collator().compare);
    return { ...found, folders, typed: path };
  }, [path]);
  const here = listing.value?.typed === path ? listing.value : undefined;
  const recent = [...new Set(sessions.value.map((session) => session.cwd))].slice(0, 4);

  const list = useRef<HTMLDivElement>(null);
  const hasEntered = useRef(false);
  // The button that had the focus goes with the folder that it was in.
  useLayoutEffect(() => {
    if (!here || !hasEntered.current) return;
    hasEntered.current = false;
    const form = list.current?.closest("form");
    (list.current?.querySelector("button") ?? form?.querySelector<HTMLElement>("[type=submit]"))?.focus();
  }, [here]);

  function enter(folder: string) {
    hasEntered.current = true;
    setPath(folder);
  }

  function choose(event: Event) {
    event.preventDefault();
    if (!here) return;
    onClose();
    onChoose(here.path);
  }

  return (
    <Dialog title="Choose a folder to work in" onClose={onClose}>
      <form class="stack" onSubmit={choose}>
        <div class="row">
          <IconButton icon={House} label="Home folder" onClick={() => setPath(info.value.home)} />
          <IconButton
            data-repeats
            icon={ArrowUp}
            label="Up one folder"
            onClick={() => here?.parent && setPath(here.parent)}
          />
          <input class="grow" aria-label="Path" value={path} onInput={(event) => setPath(event.currentTarget.value)} />
        </div>
        <div ref={list} class="folders">
          <Loaded from={listing}>
            {({ path, folders }) => (
              <>
                {folders.map((name) => (
                  <button key={name} type="button" onClick={() => enter(`${path.replace(/[/\\]$/, "")}/${name}`)}>
                    <Folder /> <span class="clip">{name}</span>
                  </button>
                ))}
                {!folders.length && <p class="hint">No folders inside this one.</p>}
              </>
            )}
          </Loaded>
        </div>
        {recent.length > 0 && (
          <div class="row wrap">
            <small>Recent</small>
            {recent.map((path) => (
              <button key={path} type="button" class="chip" title={shortPath(path)} onClick={() => setPath(path)}>
                {baseName(path)}
              </button>
            ))}
          </div>
        )}
        <div class="actions">
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button type="submit" class="primary" disabled={!here}>
            Use this folder
          </button>
        </div>
      </form>
    </Dialog>
  );
}
