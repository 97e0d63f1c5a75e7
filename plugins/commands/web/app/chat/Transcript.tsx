// The conversation. Only its end is drawn at first, so that a long one opens as fast as a short one.
import { ArrowDown } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Chat } from "../state/chat";
import { IconButton } from "../ui/controls";
import { Notices } from "./Notices";
import { Row } from "./Row";

const AT_FIRST = 20;
const MORE = 100;

/** Which items are drawn: those from `first` on. As many stay drawn when the history is loaded again. */
function useDrawn(chat: Chat) {
  const [items, loads] = [chat.view.items.value, chat.view.loads.value];
  const drawn = useRef({ loads: -1, first: 0, count: 0 }).current;
  const [, setRound] = useState(0);
  if (drawn.loads !== loads) Object.assign(drawn, { loads, first: items.length - drawn.count });
  // The list is shorter once a reply that was under way is withdrawn.
  drawn.first = Math.max(0, Math.min(drawn.first, items.length - AT_FIRST));
  drawn.count = items.length - drawn.first;

  function drawEarlier() {
    drawn.first -= MORE;
    if (drawn.first < 2 * MORE) chat.loadEarlier();
    setRound((round) => round + 1);
  }
  return { items, first: drawn.first, drawEarlier };
}

export function Transcript(props: { chat: Chat; before: ComponentChildren; children: ComponentChildren }) {
  const { chat, before, children } = props;
  const { items, first, drawEarlier } = useDrawn(chat);
  const [isAway, setAway] = useState(false);
  const scroller = useRef<HTMLDivElement>(null);
  const view = useRef({ follows: true, top: 0, fromEnd: 0 }).current;

  function toEnd() {
    view.follows = true;
    scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  }

  function onScroll() {
    const { scrollTop, scrollHeight, clientHeight } = scroller.current as HTMLElement;
    if (scrollHeight - scrollTop - clientHeight < 24) view.follows = true;
    else if (scrollTop < view.top) view.follows = false;
    Object.assign(view, { top: scrollTop, fromEnd: scrollHeight - scrollTop });
    setAway(!view.follows);
  }

  function showEarlier() {
    const { scrollTop, scrollHeight } = scroller.current as HTMLElement;
    Object.assign(view, { follows: false, fromEnd: scrollHeight - scrollTop });
    drawEarlier();
  }

  useLayoutEffect(() => {
    const box = scroller.current as HTMLElement;
    const observer = new ResizeObserver(() => view.follows && toEnd());
    for (const element of [box, ...box.children]) observer.observe(element);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(
    () => scroller.current?.scrollTo(0, scroller.current.scrollHeight - (view.follows ? 0 : view.fromEnd)),
    [items[first]?.key],
  );
  useLayoutEffect(() => {
    if (["user", "command"].includes(items.at(-1)?.type ?? "")) toEnd();
  }, [items.at(-1)?.key]);

  return (
    <div class="conversation">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must take the focus */}
      <section ref={scroller} class="scroll" aria-label="Conversation" tabIndex={0} onScroll={onScroll}>
        <div class="column transcript">
          {before}
          {(first > 0 || chat.view.hasEarlier) && (
            <button type="button" class="chip earlier" onClick={showEarlier}>
              Show earlier messages
            </button>
          )}
          {items.slice(first).map((item) => (
            <Row key={item.key} chat={chat} item={item} />
          ))}
          {children}
          {chat.running.value && !chat.questions.value.length && <p class="working">Working…</p>}
        </div>
      </section>
      {isAway && <IconButton class="to-end" icon={ArrowDown} label="Go to the end" onClick={toEnd} />}
      <Notices chat={chat} />
    </div>
  );
}
