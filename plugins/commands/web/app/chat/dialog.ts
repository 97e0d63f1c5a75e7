// Which of a chat's dialogs is open. A button or a slash command can open each.
import { signal } from "@preact/signals";
import { go, route } from "../state/route";

type Name = "rewind" | "rename" | "delete" | "discard" | "help" | "mode" | "model" | "extensions";

export const dialog = signal<Name | undefined>(undefined);

export function openDialog(name: Name) {
  dialog.value = name;
}

export function closeDialog() {
  dialog.value = undefined;
}

/** The panel is in the address, so that it stays open over a reload. */
export const showsChanges = () => route.value.more.panel === "changes";

export function showChanges(on: boolean) {
  go(route.value.page, route.value.id, "replaceState", on ? { panel: "changes" } : {});
}

export const focusBox = () => document.querySelector<HTMLElement>(".composer textarea")?.focus();
