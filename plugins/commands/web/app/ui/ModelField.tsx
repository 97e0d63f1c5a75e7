import { useState } from "preact/hooks";
import { Field } from "./controls";

/** The form's `model`: one from a list, or a name that the user types. */
export function ModelField({ models, first }: { models: string[]; first: string }) {
  const listed = [...new Set([first, ...models])].filter(Boolean);
  const [chosen, setChosen] = useState(listed[0] ?? "");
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
      {!chosen && <Field label="The model's name">{(control) => <input {...control} name="model" required />}</Field>}
    </>
  );
}
