import type { ToolCallContent } from "@agentclientprotocol/sdk";
import { Check, FilePen, FileText, Globe, type LucideIcon, Search, Terminal, Trash2, Wrench } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { meta, type TakenBack } from "../protocol/methods";
import type { Chat } from "../state/chat";
import type { Tool } from "../state/history";
import { type Stretch, Stretches } from "../text/Stretches";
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

export function ToolCall({ chat, tool, takenBack }: { chat: Chat; tool: Tool; takenBack?: TakenBack }) {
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
          <Status tool={tool} takenBack={takenBack} />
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

function Status({ tool, takenBack }: { tool: Tool; takenBack?: TakenBack }) {
  switch (tool.status) {
    case "in_progress":
      return <small>Running…</small>;
    case "failed":
      // Only the log says how, and a call waits for its neighbours to get there.
      return <small class={tool.ending === "failed" ? "removed" : undefined}>{tool.label ?? "Not done"}</small>;
    case "completed":
      if (takenBack?.chat || (takenBack && ["edit", "execute"].includes(tool.kind ?? "")))
        return <small>Rewound</small>;
      return <Check class="added" role="img" aria-label="Done" />;
    default:
      return null;
  }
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

/** A stored call has a diff for each stretch of a file that differs. */
function byFile(content: ToolCallContent[] = []) {
  const files = new Map<string, { path: string; stretches: Stretch[]; leftOut?: number }>();
  for (const diff of content.filter((it) => it.type === "diff")) {
    const { line = 1, leftOut } = meta(diff);
    const file = files.get(diff.path) ?? { path: diff.path, stretches: [], leftOut };
    file.stretches.push({ before: diff.oldText ?? "", after: diff.newText, line });
    files.set(diff.path, file);
  }
  return [...files.values()];
}

/** What a call is to do: its changes, its command, or else its arguments. */
export function Intent({ tool }: { tool: Tool }) {
  const content = tool.proposed ?? tool.content ?? undefined;
  const files = useMemo(() => byFile(content), [content]);
  const input = !files.length && Object.keys(tool.rawInput ?? {}).length > 0 && JSON.stringify(tool.rawInput, null, 2);
  const text = tool.command ?? input;
  return (
    <>
      {text && <Verbatim>{revealed(text)}</Verbatim>}
      {files.map((file) => (
        <Stretches key={file.path} {...file} />
      ))}
    </>
  );
}
