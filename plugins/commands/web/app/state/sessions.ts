// The list of chats, as the agent has it.
import type { SessionInfo } from "@agentclientprotocol/sdk";
import { computed, effect, signal } from "@preact/signals";
import type { ListedDraft } from "../protocol/chat";
import { meta } from "../protocol/methods";
import { call, info, status } from "./agent";

export const sessions = signal<SessionInfo[]>([]);
export const hasOlder = signal(false);
/** The new chats for which something is stored, the latest first. */
export const unsent = signal<ListedDraft[]>([]);
export const searchWords = signal("");

/** Where the next chat will work, unless its draft says. Each tab has its own. */
export const folder = signal(sessionStorage.getItem("folder") ?? "");
effect(() => sessionStorage.setItem("folder", folder.value));

let pagesShown = 1;
let pagesWanted = 1;

export function stateOf(session: SessionInfo) {
  if (status.value !== "connected") return undefined;
  if (meta(session).needsUser) return "Needs you";
  return meta(session).running ? "Working" : undefined;
}

/** The most pressing state of any chat. */
export const overallState = computed(() =>
  ["Needs you", "Working"].find((state) => sessions.value.some((session) => stateOf(session) === state)),
);

/** Runs `load` one at a time, and once more if it was asked for meanwhile. What cannot be read now stays as it is. */
function oneAtATime(load: () => Promise<void>) {
  let last = Promise.resolve();
  let isAsked = false;
  return () => {
    if (isAsked) return last;
    isAsked = true;
    last = last
      .then(() => {
        isAsked = false;
        return load();
      })
      .catch(console.warn);
    return last;
  };
}

export const refreshSessions = oneAtATime(async () => {
  const pages = pagesWanted;
  // A chat that moves up between two pages would be on both.
  const all = new Map<string, SessionInfo>();
  let cursor: string | null | undefined;
  for (let page = 0; page < pages && (page === 0 || cursor); page++) {
    const reply = await call("session/list", { cursor, _meta: { agent: { withoutScheduled: true } } });
    for (const session of reply.sessions) all.set(session.sessionId, session);
    cursor = reply.nextCursor;
  }
  pagesShown = pages;
  sessions.value = [...all.values()];
  hasOlder.value = !!cursor;
});

export const refreshUnsent = oneAtATime(async () => {
  unsent.value = (await call("_agent/drafts", {})).drafts;
});

export function showOlder() {
  pagesWanted = pagesShown + 1;
  refreshSessions();
}

export async function loadLists() {
  await Promise.all([refreshSessions(), refreshUnsent()]);
  const { cwd, home } = info.value;
  // A launcher starts programs in the home folder or the root, which tells nothing of where the user works.
  folder.value ||= cwd === home || cwd === "/" ? (sessions.value[0]?.cwd ?? home) : cwd;
}
