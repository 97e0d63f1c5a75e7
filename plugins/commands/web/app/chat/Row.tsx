// One item of the conversation.
import { Brain, History } from "lucide-preact";
import { useMemo } from "preact/hooks";
import { info } from "../state/agent";
import type { Chat } from "../state/chat";
import type { Item, Note } from "../state/history";
import { CopyButton } from "../text/Code";
import { Problem, Verbatim } from "../ui/controls";
import { Blocks, textOf } from "./Blocks";
import { ToolCall } from "./ToolCall";

export function Row({ chat, item }: { chat: Chat; item: Item }) {
  return useMemo(() => {
    const { takenBack, startsTurn } = item;
    const body = <Body chat={chat} item={item} />;
    if (!takenBack) return body;
    return (
      <div class="taken-back" data-chat={takenBack.chat}>
        {startsTurn && <small>{takenBack.remark}</small>}
        {body}
      </div>
    );
  }, [chat, item]);
}

function Body({ chat, item }: { chat: Chat; item: Item }) {
  switch (item.type) {
    case "user":
      return (
        <article class="user" aria-label="You">
          <Blocks blocks={item.blocks} as="plain" />
        </article>
      );
    case "command":
      return (
        <article class="user command" aria-label="Command">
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
      return <ToolCall chat={chat} tool={item} takenBack={item.takenBack} />;
    case "note":
      return <Remark {...item} />;
  }
}

function Remark({ kind, text }: Note) {
  switch (kind) {
    case "error":
      return <Problem text={text} />;
    case "warning":
      return <p class="caution">{text}</p>;
    case "answer":
      return <Verbatim>{text}</Verbatim>;
    case "restart":
    case "rewind":
      return (
        <p class="notice divider">
          <span>
            {kind === "rewind" && <History />} {text}
          </span>
        </p>
      );
    default:
      return <p class="notice">{text}</p>;
  }
}
