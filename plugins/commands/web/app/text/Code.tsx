import type { RootContent } from "hast";
import { common, createLowlight } from "lowlight";
import { Check, Copy } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { IconButton, Verbatim } from "../ui/controls";

const MOST_TO_COLOUR = 20_000;

const highlighter = createLowlight(common);

function coloured(text: string, language: string) {
  if (text.length > MOST_TO_COLOUR || !highlighter.registered(language)) return text;
  return highlighter.highlight(language, text).children.map(element);
}

function element(node: RootContent): ComponentChildren {
  if (node.type !== "element") return node.type === "text" && node.value;
  return <span class={(node.properties.className as string[]).join(" ")}>{node.children.map(element)}</span>;
}

export function Code({ text, language }: { text: string; language: string }) {
  return (
    <div class="code">
      <div class="row">
        <small class="grow clip">{language}</small>
        <CopyButton label="Copy the code" text={text} />
      </div>
      <Verbatim>{useMemo(() => coloured(text, language), [text, language])}</Verbatim>
    </div>
  );
}

export function CopyButton({ label, text }: { label: string; text: string }) {
  const [isCopied, setCopied] = useState(false);
  async function copy() {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  return <IconButton icon={isCopied ? Check : Copy} label={isCopied ? "Copied" : label} onClick={copy} />;
}
