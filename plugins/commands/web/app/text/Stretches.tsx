// A file's change, from stretches of its two texts.
import { structuredPatch } from "diff";
import { useMemo, useState } from "preact/hooks";
import { Verbatim } from "../ui/controls";
import { revealed, shortPath } from "../ui/format";

const LINES_AT_ONCE = 1000;

export interface Stretch {
  before: string;
  after: string;
  /** The number of its first line after the change. */
  line: number;
}

function compare({ before, after, line }: Stretch) {
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: 2000 });
  if (patch) return patch.hunks.flatMap((hunk) => [`@ Line ${hunk.newStart + line - 1}`, ...hunk.lines]);
  // Texts that differ this much are shown as one replacing the other.
  const whole = (sign: string, text: string) => (text ? text.split("\n").map((line) => sign + line) : []);
  return [...whole("-", before), ...whole("+", after)];
}

function draw(text: string) {
  const shown = `${text[0]} ${revealed(text.slice(1))}\n`;
  if (text[0] === "+") return <ins>{shown}</ins>;
  if (text[0] === "-") return <del>{shown}</del>;
  return text[0] === " " ? <span>{shown}</span> : <span class="hint">{`${text.slice(2)}\n`}</span>;
}

/** `leftOut` counts the changed lines that are in no stretch. */
export function Stretches({ path, stretches, leftOut }: { path: string; stretches: Stretch[]; leftOut?: number }) {
  const lines = useMemo(() => stretches.flatMap(compare), [stretches]);
  const [shown, setShown] = useState(LINES_AT_ONCE);
  const total = (sign: string) => lines.filter((text) => text[0] === sign).length;
  return (
    <div class="code diff">
      <div class="row">
        <small class="grow">{revealed(shortPath(path))}</small>
        {!!leftOut && <small>{leftOut} more changed lines are not kept</small>}
        <small class="added">+{total("+")}</small>
        <small class="removed">−{total("-")}</small>
      </div>
      <Verbatim>{lines.slice(0, shown).map(draw)}</Verbatim>
      {lines.length > shown && (
        <button type="button" class="quiet" onClick={() => setShown(shown + LINES_AT_ONCE)}>
          Show more ({lines.length - shown} lines left)
        </button>
      )}
    </div>
  );
}
