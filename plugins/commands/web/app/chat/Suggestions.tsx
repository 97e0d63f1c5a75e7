// The menu over the message box: commands, their arguments, and files after an `@`.
import { useLayoutEffect, useState } from "preact/hooks";
import type { Suggestion } from "../protocol/chat";
import { call } from "../state/agent";
import type { Chat } from "../state/chat";
import { revealed } from "../ui/format";
import { useLoad } from "../ui/hooks";

const MOST_SHOWN = 100;

export interface Menu {
  items: Suggestion[];
  picked: number;
  /** Whether the picked item is there already, or is one for an earlier line. */
  addsNothing: boolean;
  move(by: number): void;
  accept(item?: Suggestion): void;
  dismiss(): void;
}

/** `line` is the text before the cursor, and `replace` is given what should stand there instead. */
export function useSuggestions(chat: Chat, line: string, replace: (line: string) => void): Menu | undefined {
  const [picked, setPicked] = useState(0);
  const [dismissedAt, setDismissedAt] = useState<string>();
  const isWanted = chat.isOpen.value && line !== dismissedAt && /^\/.*$|(^|\s)@\S*$/.test(line);
  const { value } = useLoad(
    async () =>
      isWanted ? { line, ...(await call("_agent/session/suggest", { sessionId: chat.id, line })) } : undefined,
    [line, isWanted],
  );
  useLayoutEffect(() => setPicked(0), [line]);
  if (!isWanted || !value?.items.length) return undefined;

  const items = value.items.slice(0, MOST_SHOWN);
  const isCurrent = value.line === line;
  return {
    items,
    picked,
    addsNothing: !isCurrent || items[picked]?.value.trimEnd() === value.word,
    move: (by) => setPicked((picked + by + items.length) % items.length),
    accept(item = items[picked]) {
      if (item && isCurrent) replace(line.slice(0, line.length - value.word.length) + item.value);
    },
    dismiss: () => setDismissedAt(line),
  };
}

export function Suggestions({ menu }: { menu: Menu }) {
  useLayoutEffect(() => {
    document.getElementById(`suggestion-${menu.picked}`)?.scrollIntoView({ block: "nearest" });
  }, [menu.picked]);
  return (
    <div class="suggestions" id="suggestions" role="listbox" aria-label="Suggestions" tabIndex={0}>
      {menu.items.map((item, place) => (
        <button
          key={item.value}
          id={`suggestion-${place}`}
          type="button"
          role="option"
          tabIndex={-1}
          aria-selected={place === menu.picked}
          onClick={() => menu.accept(item)}
        >
          <b class="clip">{revealed(item.label)}</b> <small class="clip">{item.about}</small>
        </button>
      ))}
    </div>
  );
}
