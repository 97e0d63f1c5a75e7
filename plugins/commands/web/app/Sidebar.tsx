import type { SessionInfo } from "@agentclientprotocol/sdk";
import { Blocks, BookOpen, CalendarClock, Plug, Search, Settings, SquarePen, X } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { meta } from "./protocol/methods";
import { call, info } from "./state/agent";
import { go, href, route } from "./state/route";
import { find, isShown, listSessions, nextPage, sessions } from "./state/sessions";
import { logo } from "./state/theme";
import { IconButton, Problem } from "./ui/controls";
import { ago, baseName } from "./ui/format";
import { useLoad } from "./ui/hooks";
import { menuIsOpen } from "./ui/Page";

const PAGES = [
  ["recipes", "Recipes", BookOpen],
  ["schedules", "Schedules", CalendarClock],
  ["extensions", "Extensions", Blocks],
  ["plugins", "Plugins", Plug],
  ["settings", "Settings", Settings],
] as const;

function closeMenu() {
  menuIsOpen.value = false;
}

export function Sidebar() {
  const [words, setWords] = useState("");
  const search = useRef<HTMLInputElement>(null);
  const found = useLoad(
    async () => (words.trim() ? (await call("_agent/sessions/search", { words })).sessions : undefined),
    [words],
  );
  useEffect(closeMenu, [route.value]);
  useEffect(() => {
    const listener = (event: KeyboardEvent) => {
      const key = (event.ctrlKey || event.metaKey) && `${event.shiftKey ? "shift+" : ""}${event.key.toLowerCase()}`;
      if (key === "k") {
        menuIsOpen.value = true;
        requestAnimationFrame(() => search.current?.focus());
      } else if (key === "shift+o") go("new");
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);

  const listed = found.value ?? sessions.value;
  return (
    <nav class="sidebar" aria-label="Chats and pages" data-open={menuIsOpen.value}>
      <button type="button" class="skip" onClick={() => document.querySelector("main")?.focus()}>
        Skip to the page
      </button>
      <div class="brand">
        <img src={logo.value} alt="" />
        <span>{info.value.displayName}</span>
        <IconButton class="narrow-only" icon={X} label="Close the menu" onClick={closeMenu} />
      </div>
      <a class="button" href={href("new")}>
        <SquarePen /> New chat
      </a>
      <label class="search">
        <Search />
        <input
          ref={search}
          type="search"
          aria-label="Search chats"
          placeholder="Search chats"
          onInput={(event) => setWords(event.currentTarget.value)}
        />
      </label>
      <div class="sessions">
        <Problem text={found.error} />
        <ul aria-label="Chats">
          {listed.map((session) => (
            <Session key={session.sessionId} session={session} />
          ))}
        </ul>
        <p class="hint" role="status">
          {!listed.length && (found.value ? "No chat has these words." : "Your chats will be listed here.")}
        </p>
        {!found.value && nextPage.value && (
          <button type="button" class="quiet" onClick={() => listSessions(nextPage.value ?? undefined)}>
            Show older chats
          </button>
        )}
      </div>
      <ul class="pages">
        {PAGES.map(([page, label, Icon]) => (
          <li key={page}>
            <a href={href(page)} aria-current={route.value.page === page ? "page" : undefined}>
              <Icon /> {label}
            </a>
          </li>
        ))}
      </ul>
    </nav>
  );
}

function Session({ session }: { session: SessionInfo }) {
  const chat = find(session.sessionId);
  const state = chat?.questions.value.length ? "Needs you" : chat?.running.value && "Working";
  return (
    <li>
      <a href={href("chat", session.sessionId)} aria-current={isShown(session.sessionId) ? "page" : undefined}>
        <span class="clip">{session.title || "New chat"}</span>
        <small class="clip">
          {state ? <b>{state}</b> : ago(session.updatedAt)} · {baseName(session.cwd)}
        </small>
        {meta(session).excerpt && <small class="excerpt">{meta(session).excerpt}</small>}
      </a>
    </li>
  );
}
