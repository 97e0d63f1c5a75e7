// What the agent says has changed, in this tab, in another, or in a terminal.
import { signal } from "@preact/signals";
import type { Topic } from "../protocol/methods";

/** Each grows when its topic changes. What shows a topic gives its number to `useLoad`, and so is loaded again. */
export const revisions = {
  chats: signal(0),
  drafts: signal(0),
  settings: signal(0),
  rules: signal(0),
  plugins: signal(0),
  schedules: signal(0),
} satisfies Record<Topic, unknown>;
