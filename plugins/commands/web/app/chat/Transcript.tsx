// The conversation. Only its end is drawn at first, so that a long one opens as fast as a short one.
import { ArrowDown, Brain } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { info } from "../state/agent";
import type { Chat } from "../state/chat";
import type { Item } from "../state/history";
import { CopyButton } from "../text/Code";
import { IconButton, Problem } from "../ui/controls";
import { Blocks, textOf } from "./Blocks";
import { ToolCall } from "./ToolCall";

const AT_FIRST = 20;
const MORE = 100;

export function Transcript(props: { chat: Chat; before: ComponentChildren; children: ComponentChildren }) {
  const { chat, before, children } = props;
  const items = chat.items.value;
  const latest = Math.max(0, items.length - AT_FIRST);
  const [wanted, setFirst] = useState(latest);
  // A history that is loaded again can be shorter, as notices are not stored.
  const first = Math.min(wanted, latest);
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
    view.top = scrollTop;
    setAway(!view.follows);
  }

  function showEarlier() {
    const { scrollTop, scrollHeight } = scroller.current as HTMLElement;
    Object.assign(view, { follows: false, fromEnd: scrollHeight - scrollTop });
    setFirst(Math.max(0, first - MORE));
  }

  useLayoutEffect(() => {
    const box = scroller.current as HTMLElement;
    const observer = new ResizeObserver(() => view.follows && toEnd());
    for (const element of [box, ...box.children]) observer.observe(element);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => scroller.current?.scrollTo(0, scroller.current.scrollHeight - view.fromEnd), [wanted]);
  useLayoutEffect(() => {
    if (items.at(-1)?.type === "user") toEnd();
  }, [items.length]);

  return (
    <div class="conversation">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must take the focus */}
      <section ref={scroller} class="scroll" aria-label="Conversation" tabIndex={0} onScroll={onScroll}>
        <div class="column transcript">
          {before}
          {first > 0 && (
            <button type="button" class="chip earlier" onClick={showEarlier}>
              Show earlier messages
            </button>
          )}
          {items.slice(first).map((item, place) => item && <Row key={first + place} chat={chat} item={item} />)}
          {children}
          {chat.running.value && !chat.questions.value.length && <p class="working">Working…</p>}
        </div>
      </section>
      {isAway && <IconButton class="to-end" icon={ArrowDown} label="Go to the end" onClick={toEnd} />}
    </div>
  );
}

function Row({ chat, item }: { chat: Chat; item: Item }) {
  return useMemo(() => {
    switch (item.type) {
      case "user":
        return (
          <article class="user" aria-label="You">
            <Blocks blocks={item.blocks} as="plain" />
          </article>
        );
      case "agent":
        return (
          <article class="agent" aria-label={info.value.displayName}>
            <Blocks blocks={item.blocks} as="markdown" />
            <CopyButton label="Copy the reply" text={textOf(item.blocks)} />
          </article>
        );
      case "thought":
        return (
          <details class="fold">
            <summary>
              <Brain /> <span class="grow">Thinking</span>
            </summary>
            <div class="stack hint">
              <Blocks blocks={item.blocks} as="plain" />
            </div>
          </details>
        );
      case "tool":
        return <ToolCall chat={chat} tool={item} />;
      case "notice":
        return <p class="notice">{item.text}</p>;
      case "error":
        return <Problem text={item.text} />;
    }
  }, [chat, item]);
}
