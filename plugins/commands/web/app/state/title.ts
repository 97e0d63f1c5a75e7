// The page's title: the state of the chats, so that it shows on a tab out of sight, and what is on screen.
import { effect, signal } from "@preact/signals";
import { info } from "./agent";
import { overallState } from "./sessions";

/** Those of the page and of any dialog over it. The last counts. */
export const titles = signal<{ text: string }[]>([]);

export function applyTitle() {
  effect(() => {
    const state = overallState.value ? `(${overallState.value}) ` : "";
    document.title = state + [titles.value.at(-1)?.text, info.value.displayName].filter(Boolean).join(" – ");
  });
}
