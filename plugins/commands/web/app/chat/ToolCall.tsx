import type { ToolCallContent } from "@agentclientprotocol/sdk";
import { Check, FilePen, FileText, Globe, type LucideIcon, Search, Terminal, Trash2, Wrench } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Chat } from "../state/chat";
import type { Tool } from "../state/history";
import { Diff } from "../text/Diff";
import { Verbatim } from "../ui/controls";
import { label, revealed } from "../ui/format";
import { Blocks } from "./Blocks";
import { Frame, McpApp } from "./Frame";

const ICONS: Record<string, LucideIcon> = {
  read: FileText,
  edit: FilePen,
  delete: Trash2,
  search: Search,
  execute: Terminal,
  fetch: Globe,
};

function pageOf(content: ToolCallContent) {
  if (content.type !== "content" || content.content.type !== "resource") return undefined;
  return content.content.resource.uri.startsWith("ui://") ? content.content.resource : undefined;
}

export function ToolCall({ chat, tool }: { chat: Chat; tool: Tool }) {
  const [chosen, setChosen] = useState<boolean>();
  const content = tool.content ?? [];
  const output = content.flatMap((it) => (it.type === "content" && !pageOf(it) ? it.content : []));
  const pages = content.flatMap((it) => pageOf(it) ?? []);
  const isOpen = chosen ?? (tool.status === "in_progress" && output.length > 0);
  const Icon = ICONS[tool.kind ?? ""] ?? Wrench;
  const title = nameOf(tool);
  return (
    <>
      <div class="fold tool" data-status={tool.status}>
        <button type="button" aria-expanded={isOpen} onClick={() => setChosen(!isOpen)}>
          <Icon />
          <span class="grow clip">
            <Title tool={tool} />
          </span>
          {tool.status === "completed" && <Check class="added" role="img" aria-label="Done" />}
          {tool.status === "failed" && <small class="removed">Failed</small>}
          {tool.status === "in_progress" && <small>Running…</small>}
        </button>
        {isOpen && (
          <div class="stack">
            <Intent tool={tool} />
            <Blocks blocks={output} as="verbatim" />
          </div>
        )}
      </div>
      {pages.map((page) => (
        <Frame key={page.uri} page={page} title={title} tool={tool} />
      ))}
      {tool.app && tool.status === "completed" && !pages.length && (
        <McpApp sessionId={chat.id} app={tool.app} title={title} tool={tool} />
      )}
    </>
  );
}

/** `charts__show_chart` as "Show chart (charts)". */
const nameOf = ({ tool = "tool" }: Tool) => label(tool.replace(/^(.+?)__(.+)/, "$2 ($1)"));

export function Title({ tool }: { tool: Tool }) {
  return (
    <>
      <b>{nameOf(tool)}</b> {revealed(tool.title?.replace(tool.tool ?? "", "") ?? "")}
    </>
  );
}

/** What a call is to do: its changes, its command, or else its arguments. */
export function Intent({ tool }: { tool: Tool }) {
  const diffs = tool.content?.filter((it) => it.type === "diff") ?? [];
  const input = !diffs.length && Object.keys(tool.rawInput ?? {}).length > 0 && JSON.stringify(tool.rawInput, null, 2);
  const text = tool.command ?? input;
  return (
    <>
      {text && <Verbatim>{revealed(text)}</Verbatim>}
      {diffs.map((diff) => (
        <Diff key={diff.path} path={diff.path} before={diff.oldText ?? ""} after={diff.newText} />
      ))}
    </>
  );
}
