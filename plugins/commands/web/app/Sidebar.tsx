import { Blocks, BookOpen, CalendarClock, Plug, Search, Settings, SquarePen, X } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { ChatList } from "./ChatList";
import { info } from "./state/agent";
import { go, href, route } from "./state/route";
import { searchWords } from "./state/sessions";
import { logo } from "./state/theme";
import { IconButton } from "./ui/controls";
import { closeMenu, focusSearch, menuIsOpen } from "./ui/Page";

const PAGES = [
  ["recipes", "Recipes", BookOpen],
  ["schedules", "Schedules", CalendarClock],
  ["extensions", "Extensions", Blocks],
  ["plugins", "Plugins", Plug],
  ["settings", "Settings", Settings],
] as const;

function enterResults(event: KeyboardEvent) {
  if (event.isComposing || (event.key !== "Enter" && event.key !== "ArrowDown")) return;
  event.preventDefault();
  document.querySelector<HTMLElement>(".sessions a")?.focus();
}

export function Sidebar() {
  useEffect(closeMenu, [route.value]);
  useEffect(() => {
    const listener = (event: KeyboardEvent) => {
      const key = (event.ctrlKey || event.metaKey) && `${event.shiftKey ? "shift+" : ""}${event.key.toLowerCase()}`;
      if (key === "k") focusSearch();
      else if (key === "shift+o") go("new");
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);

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
          type="search"
          aria-label="Search chats"
          placeholder="Search chats"
          value={searchWords.value}
          onKeyDown={enterResults}
          onInput={(event) => {
            searchWords.value = event.currentTarget.value;
          }}
        />
      </label>
      <ChatList />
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
