// A recipe's parameters as the fields of a form.

import type { Values } from "../protocol/common";
import type { Parameter, Recipe } from "../protocol/recipes";
import { Field } from "../ui/controls";
import { label } from "../ui/format";

/** Keeps them apart from the form's other fields. */
const PREFIX = "value:";

export function valuesOf(form: FormData): Values {
  const given = [...form].filter(([name, value]) => name.startsWith(PREFIX) && value !== "");
  return Object.fromEntries(given.map(([name, value]) => [name.slice(PREFIX.length), String(value)]));
}

export function Parameters({ recipe, onInput }: { recipe: Recipe; onInput?(values: Values): void }) {
  if (!recipe.parameters.length) return null;
  return (
    <fieldset class="stack" onInput={({ currentTarget: { form } }) => form && onInput?.(valuesOf(new FormData(form)))}>
      {recipe.parameters.map((parameter) => (
        <Input key={parameter.key} parameter={parameter} first={recipe.values[parameter.key] ?? parameter.default} />
      ))}
    </fieldset>
  );
}

function Input({ parameter, first = "" }: { parameter: Parameter; first?: string }) {
  const { key, input_type: type, description } = parameter;
  const common = { name: PREFIX + key, required: parameter.requirement !== "optional" };
  const choices = type === "boolean" ? ["true", "false"] : type === "select" && parameter.options;
  return (
    <Field label={label(key) + (common.required ? "" : " (optional)")} hint={description}>
      {(control) => {
        if (choices) {
          const chosen = choices.find((choice) => choice.toLowerCase() === first.toLowerCase());
          return (
            <select {...control} {...common}>
              {!chosen && <option value="">Choose…</option>}
              {choices.map((choice) => (
                <option key={choice} value={choice} selected={choice === chosen}>
                  {type === "select" ? choice : choice === "true" ? "Yes" : "No"}
                </option>
              ))}
            </select>
          );
        }
        if (type === "string") return <textarea {...control} {...common} rows={2} defaultValue={first} />;
        const kind = type === "file" ? { placeholder: "The file's path" } : { type: type as "text", step: "any" };
        return <input {...control} {...common} {...kind} defaultValue={first} />;
      }}
    </Field>
  );
}
