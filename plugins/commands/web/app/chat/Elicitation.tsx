// A form that an extension asks the user to fill in.
import type { CreateElicitationResponse, EnumOption } from "@agentclientprotocol/sdk";
import { MessageCircleQuestionMark } from "lucide-preact";
import type { FormRequest } from "../protocol/methods";
import { Field } from "../ui/controls";
import { label } from "../ui/format";

interface Choices {
  enum?: string[];
  oneOf?: EnumOption[];
  anyOf?: EnumOption[];
}

interface Property extends Choices {
  type: string;
  title?: string;
  description?: string;
  default?: unknown;
  format?: string;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  items?: Choices;
}

const INPUTS: Record<string, "number" | "email" | "url" | "date"> = {
  number: "number",
  integer: "number",
  email: "email",
  uri: "url",
  date: "date",
};

function choicesOf(property: Property) {
  if (property.type === "boolean") return ["Yes", "No"].map((title) => ({ title, const: String(title === "Yes") }));
  const from = property.items ?? property;
  return from.oneOf ?? from.anyOf ?? from.enum?.map((title) => ({ title, const: title }));
}

function read(form: FormData, key: string, { type }: Property) {
  const texts = form.getAll(key).map(String).filter(Boolean);
  if (!texts[0]) return undefined;
  if (type === "array") return texts;
  if (type === "boolean") return texts[0] === "true";
  return INPUTS[type] ? Number(texts[0]) : texts[0];
}

export function Elicitation(props: { request: FormRequest; onAnswer(answer: CreateElicitationResponse): void }) {
  const { message, requestedSchema: schema } = props.request;
  const properties = Object.entries((schema.properties ?? {}) as Record<string, Property>);
  function submit(event: SubmitEvent) {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    const content = Object.fromEntries(properties.map(([key, property]) => [key, read(form, key, property)]));
    props.onAnswer({ action: "accept", content });
  }
  return (
    <form class="question stack" aria-label="Question" onSubmit={submit}>
      <h2 class="row">
        <MessageCircleQuestionMark /> A question for you
      </h2>
      <p class="plain">{message}</p>
      {properties.map(([name, property]) => (
        <Input key={name} name={name} property={property} required={schema.required?.includes(name) ?? false} />
      ))}
      <div class="row">
        <button type="submit" class="primary">
          Answer
        </button>
        <button type="button" onClick={() => props.onAnswer({ action: "decline" })}>
          Decline
        </button>
      </div>
    </form>
  );
}

function Input({ property, ...common }: { name: string; required: boolean; property: Property }) {
  const choices = choicesOf(property);
  const defaults = [property.default ?? []].flat().map(String);
  return (
    <Field label={property.title ?? label(common.name)} hint={property.description}>
      {(control) =>
        choices ? (
          <select {...control} {...common} multiple={property.type === "array"}>
            {property.type !== "array" && <option value="">Choose…</option>}
            {choices.map((choice) => (
              <option key={choice.const} value={choice.const} selected={defaults.includes(choice.const)}>
                {choice.title}
              </option>
            ))}
          </select>
        ) : (
          <input
            {...control}
            {...common}
            type={(INPUTS[property.format ?? property.type] ?? "text") as "text"}
            step={property.type === "integer" ? 1 : "any"}
            min={property.minimum}
            max={property.maximum}
            minLength={property.minLength}
            maxLength={property.maxLength}
            defaultValue={defaults[0]}
          />
        )
      }
    </Field>
  );
}
