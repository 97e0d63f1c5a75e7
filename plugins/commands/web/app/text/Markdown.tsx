// Markdown as elements. No string is ever parsed as HTML, so markup in the text stays text.
import { decodeHTMLStrict } from "entities/decode";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { useErrorBoundary, useMemo } from "preact/hooks";
import { OutsideLink } from "../ui/controls";
import { Code } from "./Code";

export function Markdown({ text }: { text: string }) {
  // Nesting can be deeper than the stack.
  const [error] = useErrorBoundary();
  return error ? <p class="plain">{text}</p> : <Blocks text={text} />;
}

function Blocks({ text }: { text: string }) {
  const tokens = useMemo(() => new Lexer({ gfm: true, breaks: true }).lex(text), [text]);
  const definitions = Object.keys(tokens.links).length;
  return (
    <div class="markdown" dir="auto">
      {tokens.map((token, place) => (
        <Block key={place} token={token} definitions={definitions} />
      ))}
    </div>
  );
}

/** While text streams in, only the last block is drawn again. */
function Block({ token, definitions }: { token: Token; definitions: number }) {
  return useMemo(() => <>{element(token)}</>, [token.raw, definitions]);
}

const all = (tokens: Token[]) => tokens.map(element);

function element(generic: Token): ComponentChildren {
  const token = generic as MarkedToken;
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens ? all(token.tokens) : decodeHTMLStrict(token.raw);
    case "escape":
      return token.text;
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      // The page has the first level, and a model's levels follow no order.
      return <h2 data-depth={token.depth}>{all(token.tokens)}</h2>;
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return h(token.type, null, all(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <Code text={token.text} language={token.lang?.split(/\s/)[0] ?? ""} />;
    case "list": {
      const items = token.items.map((item, place) => <li key={place}>{all(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return <input type="checkbox" disabled checked={token.checked} aria-label="Done" />;
    case "table":
      return <Table table={token} />;
    case "link":
      return <OutsideLink to={token.href}>{all(token.tokens)}</OutsideLink>;
    case "image":
      if (token.href.startsWith("data:image/")) return <img src={token.href} alt={token.text} />;
      return <OutsideLink to={token.href}>Image not loaded: {token.text || token.href}</OutsideLink>;
    case "html":
      return token.block ? <p class="plain">{token.raw.trimEnd()}</p> : token.raw;
    default:
      return token.raw;
  }
}

function Table({ table }: { table: Tokens.Table }) {
  const row = (cells: Tokens.TableCell[]) => (
    <tr>{cells.map((cell) => h(cell.header ? "th" : "td", { style: { textAlign: cell.align } }, all(cell.tokens)))}</tr>
  );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must take the focus
    <div class="table" tabIndex={0}>
      <table>
        <thead>{row(table.header)}</thead>
        <tbody>{table.rows.map(row)}</tbody>
      </table>
    </div>
  );
}
