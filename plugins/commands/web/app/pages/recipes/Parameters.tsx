// A recipe's parameters as the fields of a form.

import { useState } from "preact/hooks";
import type { Values } from "../../protocol/common";
import type { Parameter } from "../../protocol/recipes";
import { Field } from "../../ui/controls";
import { label } from "../../ui/format";
import { bind, type Typed } from "./typed";

/** Keeps them apart from the form's other fields. */
export const VALUE_PREFIX = "value.";

/**
 * Those that the user has changed. An optional one that was emptied is empty, and not its default.
 * An Enter at the end is no part of a value.
 */
export function valuesOf(typed: Typed, parameters: Parameter[]): Values {
  const values: Values = {};
  for (const { key, requirement } of parameters) {
    const value = typed.fields[VALUE_PREFIX + key]?.replace(/\n+$/, "");
    if (value || (value === "" && requirement === "optional")) values[key] = value;
  }
  return values;
}

interface Props {
  parameters: Parameter[];
  /** Those that come with a link, or that a schedule has. */
  values: Values;
  /** The keys that have a value which is not shown. */
  hidden?: string[];
  typed: Typed;
}

export function Parameters({ parameters, values, hidden = [], typed }: Props) {
  return (
    <>
      {parameters.map((parameter) => {
        const { key } = parameter;
        const isHidden = hidden.includes(key);
        const first = isHidden ? "" : (values[key] ?? parameter.default ?? "");
        return <Input key={key} parameter={parameter} first={first} isHidden={isHidden} typed={typed} />;
      })}
    </>
  );
}

interface InputProps {
  parameter: Parameter;
  first: string;
  isHidden: boolean;
  typed: Typed;
}

function Input({ parameter, first, isHidden, typed }: InputProps) {
  const { key, input_type: type, description, requirement } = parameter;
  const name = VALUE_PREFIX + key;
  const isOptional = requirement === "optional";
  const keepsHidden = isHidden && typed.fields[name] === undefined;
  const common = { ...bind(typed, name, first, parameter.secret), required: !isOptional && !keepsHidden };
  const choices = choicesOf(parameter);
  // A value from the address need not be one that the field can show.
  const [opening] = useState(common.value);
  const hint = keepsHidden ? `${description} A secret is stored; type to replace it.`.trim() : description;
  return (
    <Field label={label(key) + (isOptional ? " (optional)" : "")} hint={hint}>
      {(control) => {
        if (choices) {
          const { value } = common;
          const known = [...choices.keys()];
          const chosen = choices.has(value) ? value : known.find((it) => it.toLowerCase() === value.toLowerCase());
          return (
            <select {...control} {...common} value={chosen ?? value}>
              {(isOptional || !value) && <option value="">{isOptional ? "None" : "Choose…"}</option>}
              {value && chosen === undefined && <option value={value}>{value}</option>}
              {[...choices].map(([choice, text]) => (
                <option key={choice} value={choice}>
                  {text}
                </option>
              ))}
            </select>
          );
        }
        if (type === "string") return <textarea {...control} {...common} rows={2} spellcheck={!parameter.secret} />;
        if (type === "file") return <input {...control} {...common} placeholder="The file's path" />;
        return <input {...control} {...common} type={inputType(type, opening) as "text"} step="any" />;
      }}
    </Field>
  );
}

/** Each value with its text. */
function choicesOf({ input_type: type, options }: Parameter) {
  if (type === "boolean")
    return new Map([
      ["true", "Yes"],
      ["false", "No"],
    ]);
  return type === "select" && options ? new Map(options.map((option) => [option, option])) : undefined;
}

/** A field for a number or a date blanks what it cannot hold, such as `today`, and would then hide what is sent. */
function inputType(type: Parameter["input_type"], value: string) {
  if (type !== "number" && type !== "date") return "text";
  const probe = Object.assign(document.createElement("input"), { type, value });
  return probe.value === value ? type : "text";
}
