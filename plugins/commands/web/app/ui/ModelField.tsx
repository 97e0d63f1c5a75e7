import { useState } from "preact/hooks";
import { Field } from "./controls";

interface Props {
  models: string[];
  first: string;
  /** Why policy allows no other than the first. */
  lock?: string;
}

/** The form's `model`: one from a list, or a name that the user types. */
export function ModelField({ models, first, lock }: Props) {
  const listed = [...new Set([first, ...models])].filter(Boolean);
  const [chosen, setChosen] = useState(listed[0] ?? "");
  if (lock) {
    return (
      <Field label="Model" hint={`Locked: ${lock}`}>
        {(control) => <input {...control} name="model" value={first} readOnly />}
      </Field>
    );
  }
  return (
    <>
      {listed.length > 0 && (
        <Field label="Model">
          {(control) => (
            <select
              {...control}
              name={chosen && "model"}
              value={chosen}
              onChange={(event) => setChosen(event.currentTarget.value)}
            >
              {listed.map((model) => (
                <option key={model}>{model}</option>
              ))}
              <option value="">Another…</option>
            </select>
          )}
        </Field>
      )}
      {!chosen && (
        <Field label="The model's name">
          {(control) => (
            <input {...control} name="model" required pattern=".*\S.*" title="A name, and not only spaces" />
          )}
        </Field>
      )}
    </>
  );
}
