import { useState } from "preact/hooks";
import { useProviders } from "../pages/setup/providers";
import type { Provider } from "../protocol/setup";
import { call } from "../state/agent";
import { href } from "../state/route";
import { folder } from "../state/sessions";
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
  const [id, setId] = useState(current);
  const listing = useProviders();
  const { providers = [], modelLock } = listing.value ?? {};
  const other = providers.find((provider) => provider.id === id && id !== current);
  const lacksKeys = other && (other.lacksSecret || other.keys.some((key) => key.isMissing));
  const submit = (form: FormData) => onChoose(id, String(form.get("model") ?? "").trim()).then(onClose);
  const isReady = (provider: Provider) => provider.isSetUp || provider.id === current;
  return (
    <FormDialog
      title="The model for this chat"
      verb="Use this model"
      disabled={lacksKeys}
      onSubmit={submit}
      onClose={onClose}
    >
      <Field label="Provider">
        {(control) => (
          <select {...control} value={id} onChange={(event) => setId(event.currentTarget.value)}>
            <Group label="Set up" providers={providers.filter(isReady)} />
            <Group label="Not set up" providers={providers.filter((provider) => !isReady(provider))} />
          </select>
        )}
      </Field>
      <Problem text={listing.error} />
      {!other && <ModelField models={models} first={model} lock={modelLock} />}
      {other && !lacksKeys && <ModelOf key={id} provider={other} lock={modelLock} />}
      {lacksKeys ? (
        <p class="caution" role="status">
          {other.name} is not set up yet. <a href={href("setup", id)}>Set up {other.name}</a>
        </p>
      ) : (
        <a href={href("setup")}>Set up another provider, or change the default</a>
      )}
    </FormDialog>
  );
}

function Group({ label, providers }: { label: string; providers: Provider[] }) {
  if (!providers.length) return null;
  return (
    <optgroup label={label}>
      {providers
        .sort((a, b) => a.name.localeCompare(b.name))
        .map(({ id, name }) => (
          <option key={id} value={id}>
            {name}
          </option>
        ))}
    </optgroup>
  );
}

function ModelOf({ provider, lock }: { provider: Provider; lock?: string }) {
  const listed = useLoad(() =>
    call("_agent/providers/models", { provider: provider.id, cwd: folder.value, values: {} }),
  );
  if (!listed.value && !listed.error) return <p class="hint loading">Asking for its models…</p>;
  const models = listed.value?.models ?? [];
  const usual = provider.usualModel ?? "";
  return (
    <>
      <Problem text={listed.error} />
      <ModelField models={models} first={lock || !models.length || models.includes(usual) ? usual : ""} lock={lock} />
    </>
  );
}
