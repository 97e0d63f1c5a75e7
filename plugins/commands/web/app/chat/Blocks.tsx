import type { ContentBlock } from "@agentclientprotocol/sdk";
import { FileText } from "lucide-preact";
import { useState } from "preact/hooks";
import { fileName } from "../text/fileName";
import { Markdown } from "../text/Markdown";
import { OutsideLink, Verbatim } from "../ui/controls";
import { revealed } from "../ui/format";

export const textOf = (blocks: ContentBlock[]) =>
  blocks.flatMap((it) => (it.type === "text" ? it.text : [])).join("\n");

export const imageUrl = (image: { mimeType: string; data: string }) => `data:${image.mimeType};base64,${image.data}`;

/** `slack` is how many characters more are not worth folding away. */
const FOLDED = { lines: 20, characters: 3000, slack: 500 };

type Manner = "markdown" | "plain" | "verbatim";

export function Blocks({ blocks, as }: { blocks: ContentBlock[]; as: Manner }) {
  return (
    <>
      {blocks.map((block, place) => (
        <Block key={place} block={block} as={as} />
      ))}
    </>
  );
}

/** Of a long paste, the start shows until more is asked for. */
function Plain({ text }: { text: string }) {
  const [isWhole, setWhole] = useState(false);
  const start = text.slice(0, FOLDED.characters).split("\n", FOLDED.lines).join("\n");
  if (isWhole || text.length < start.length + FOLDED.slack) return <p class="plain">{text}</p>;
  return (
    <>
      <p class="plain">{start}…</p>
      <button type="button" class="quiet" onClick={() => setWhole(true)}>
        Show all
      </button>
    </>
  );
}

function Block({ block, as }: { block: ContentBlock; as: Manner }) {
  switch (block.type) {
    case "text":
      if (as === "markdown") return <Markdown text={block.text} />;
      return as === "plain" ? <Plain text={block.text} /> : <Verbatim>{block.text}</Verbatim>;
    case "image":
      return <img class="picture" src={imageUrl(block)} alt="Attachment" />;
    case "resource_link":
      return (
        <p class="row">
          <FileText /> <OutsideLink to={block.uri}>{block.title ?? block.name}</OutsideLink>
        </p>
      );
    case "resource":
      return (
        <details class="fold">
          <summary>
            <FileText /> <span class="grow clip">{revealed(fileName(block.resource.uri))}</span>
          </summary>
          <Verbatim>{"text" in block.resource ? block.resource.text : "This file is not text."}</Verbatim>
        </details>
      );
    default:
      return <p class="hint">Content of the kind “{block.type}” cannot be shown here.</p>;
  }
}
