import { useState } from "preact/hooks";
import { call } from "../state/agent";
import { href } from "../state/route";
import { Field, Problem } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { useLoad } from "../ui/hooks";
import { ModelField } from "../ui/ModelField";

interface Props {
  /** What the chat has now, and the other models of that provider. */
  provider: string;
  model: string;
  models: string[];
  onChoose(provider: string, model: string): Promise<unknown>;
  onClose(): void;
}

export function ModelDialog({ provider: current, model, models, onChoose, onClose }: Props) {
  const [provider, setProvider] = useState(current);
  const isSame = provider === current;
  const providers = useLoad(() => call("_agent/providers", {})).value?.providers ?? [];
  const others = useLoad(
    async () =>
      isSame ? undefined : { provider, ...(await call("_agent/providers/models", { provider, values: {} })) },
    [provider],
  );
  const submit = (form: FormData) => onChoose(provider, String(form.get("model")).trim()).then(onClose);
  const listed = others.value?.provider === provider ? others.value.models : [];
  return (
    <FormDialog title="The model for this chat" verb="Use this model" onSubmit={submit} onClose={onClose}>
      <Field label="Provider">
        {(control) => (
          <select {...control} value={provider} onChange={(event) => setProvider(event.currentTarget.value)}>
            {providers.map(({ id, name }) => (
              <option key={id} value={id}>
                {name}
              </option>
            ))}
          </select>
        )}
      </Field>
      <Problem text={others.error} />
      {isSame ? (
        <ModelField models={models} first={model} />
      ) : (
        <ModelField key={`${provider} ${listed.length}`} models={listed} first="" />
      )}
      <a href={href("setup")}>Set up another provider, or change the default</a>
    </FormDialog>
  );
}
