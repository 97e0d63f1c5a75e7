// The sidebar's chats: those not yet sent and the latest, or those that a search finds.
import type { SessionInfo } from "@agentclientprotocol/sdk";
import type { ListedDraft } from "./protocol/chat";
import { meta } from "./protocol/methods";
import { call } from "./state/agent";
import { revisions } from "./state/changes";
import { href, route } from "./state/route";
import { hasOlder, searchWords, sessions, showOlder, stateOf, unsent } from "./state/sessions";
import { Problem } from "./ui/controls";
import { ago, baseName } from "./ui/format";
import { useLoad } from "./ui/hooks";

const current = (id: string) => (route.value.id === id ? "page" : undefined);

export function ChatList() {
  const words = searchWords.value.trim();
  return <div class="sessions">{words ? <Found words={words} /> : <Latest />}</div>;
}

function Latest() {
  const drafts = unsent.value.filter((draft) => draft.start || draft.hasAttachments || draft.choices?.recipe);
  return (
    <>
      <ul aria-label="Chats">
        {drafts.map((draft) => (
          <Unsent key={draft.id} draft={draft} />
        ))}
        {sessions.value.map((session) => (
          <Session key={session.sessionId} session={session} />
        ))}
      </ul>
      {!drafts.length && !sessions.value.length && <p class="hint">Your chats will be listed here.</p>}
      {hasOlder.value && (
        <button type="button" class="quiet" onClick={showOlder}>
          Show older chats
        </button>
      )}
    </>
  );
}

function Found({ words }: { words: string }) {
  const { value, error } = useLoad(() => call("_agent/sessions/search", { words }), [words, revisions.chats.value]);
  return (
    <>
      <Problem text={error} />
      <ul aria-label="Chats">
        {value?.sessions.map((session) => (
          <Session key={session.sessionId} session={session} />
        ))}
      </ul>
      <p class="hint" role="status">
        {!value && !error && <span class="loading">Searching…</span>}
        {value?.sessions.length === 0 && "No chat has these words."}
        {value?.hasMore && "More chats have these words. Add another to narrow them down."}
      </p>
    </>
  );
}

function Unsent({ draft: { id, start, choices } }: { draft: ListedDraft }) {
  return (
    <li>
      <a href={href("new", id)} aria-current={current(id)}>
        <span class="clip">{choices?.title || start || "Attachments"}</span>
        <small class="clip">
          <b>Draft</b> · {baseName(choices?.cwd ?? "")}
        </small>
      </a>
    </li>
  );
}

function Session({ session }: { session: SessionInfo }) {
  const state = stateOf(session);
  const { excerpt, schedule } = meta(session);
  return (
    <li>
      <a href={href("chat", session.sessionId)} aria-current={current(session.sessionId)}>
        <span class="clip">{session.title || "Untitled"}</span>
        <small class="clip">
          {schedule !== undefined && "Scheduled · "}
          {state ? <b>{state}</b> : ago(session.updatedAt)} · {baseName(session.cwd)}
        </small>
        {excerpt && <small class="excerpt">{excerpt}</small>}
      </a>
    </li>
  );
}
