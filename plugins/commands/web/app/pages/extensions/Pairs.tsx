import { Plus, X } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Pair } from "../../protocol/extensions";
import { IconButton } from "../../ui/controls";

interface Props {
  noun: "Variable" | "Header";
  hint: string;
  /** Whether every value is a secret. */
  secret?: boolean;
}

/** Rows of a name and a value, which `pairsOf` reads from the form. */
export function Pairs({ noun, hint, secret }: Props) {
  const [rows, setRows] = useState<number[]>([]);
  const group = useRef<HTMLFieldSetElement>(null);
  const count = useRef(0);
  useLayoutEffect(() => {
    const target = rows.length > count.current ? ".pair:last-of-type input" : ":scope > button";
    if (rows.length !== count.current) group.current?.querySelector<HTMLElement>(target)?.focus();
    count.current = rows.length;
  }, [rows]);
  const plain = { autocomplete: "off", spellcheck: false };
  return (
    <fieldset ref={group} class="field pairs" aria-label={`${noun}s`}>
      <b>{noun}s</b>
      <small>{hint}</small>
      {rows.map((row, place) => (
        <div key={row} class="row pair">
          <input {...plain} name={`${noun}-name`} aria-label={`${noun} ${place + 1}: name`} placeholder="Name" />
          <input
            {...plain}
            {...(secret ? { type: "password" } : { type: "text" })}
            name={`${noun}-value`}
            aria-label={`${noun} ${place + 1}: value`}
            placeholder="Value"
          />
          <IconButton
            icon={X}
            label={`Remove ${noun.toLowerCase()} ${place + 1}`}
            onClick={() => setRows(rows.filter((other) => other !== row))}
          />
        </div>
      ))}
      <button type="button" class="quiet" onClick={() => setRows([...rows, (rows.at(-1) ?? 0) + 1])}>
        <Plus /> Add a {noun.toLowerCase()}
      </button>
    </fieldset>
  );
}

export function pairsOf(form: FormData, noun: Props["noun"]): Pair[] {
  const values = form.getAll(`${noun}-value`);
  const pairs = form
    .getAll(`${noun}-name`)
    .map((name, place) => ({ name: String(name), value: String(values[place]) }));
  return pairs.filter(({ name, value }) => name || value);
}
