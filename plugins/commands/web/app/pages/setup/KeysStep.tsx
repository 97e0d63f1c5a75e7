import { useState } from "preact/hooks";
import type { Provider, ProviderKey, Trial } from "../../protocol/setup";
import { call } from "../../state/agent";
import { folder } from "../../state/sessions";
import { isCancelled, isUnauthorised, withSignIn } from "../../state/signIn";
import { enteredValues, KeyField } from "./KeyField";
import { about, keyLabel, useIsShown, useSetupFromElsewhere } from "./providers";
import { Step } from "./Step";

export interface Listing {
  models: string[];
  problem?: string;
}

interface Props {
  provider: Provider;
  /** What was entered before the user came back from the next step. */
  typed: Trial["values"];
  onBack(): void;
  onListed(trial: Trial, listing: Listing): void;
}

export function KeysStep({ provider, typed, onBack, onListed }: Props) {
  const [moved, setMoved] = useState<string[]>([]);
  const [isRefused, setRefused] = useState(false);
  const isShown = useIsShown();
  useSetupFromElsewhere();

  async function listModels(form: FormData) {
    const values = enteredValues(provider.keys, form);
    const trial = { provider: provider.id, cwd: folder.value, values, moveSecrets: form.has("moveSecrets") };
    const { movedSecrets } = await call("_agent/providers/review", trial);
    setMoved(movedSecrets);
    if (movedSecrets.length && !trial.moveSecrets) return;
    try {
      onListed(trial, await withSignIn(provider, trial, isShown, () => call("_agent/providers/models", trial)));
    } catch (error) {
      const problem = `The models could not be listed: ${(error as Error).message}`;
      // A key may be allowed to chat and not to list, so the user can go on all the same.
      setRefused(isUnauthorised(error));
      if (isUnauthorised(error) && !form.has("force")) throw new Error(problem);
      if (!isCancelled(error)) onListed(trial, { models: [], problem });
    }
  }

  // Whatever has a value is in sight, as it may decide where a key goes.
  const isMain = (key: ProviderKey) =>
    key.isMissing || key.isSet || key.name in typed || (key.secret && (key.required || key === provider.keys[0]));
  const keys = provider.keys.filter((key) => key.isSet || key.isMissing || !key.lock);
  const others = keys.filter((key) => !isMain(key));
  const field = (key: ProviderKey) => (
    <KeyField key={key.name} label={keyLabel(provider, key.name)} setting={key} typed={typed[key.name]} />
  );
  return (
    <Step
      title={provider.name}
      verb="Continue"
      forceVerb={isRefused ? "Go on anyway" : undefined}
      onSubmit={listModels}
      onBack={onBack}
    >
      {about(provider) && <p class="hint">{about(provider)}</p>}
      {keys.filter(isMain).map(field)}
      {others.length > 0 && (
        <details>
          <summary>More settings</summary>
          <div class="stack">{others.map(field)}</div>
        </details>
      )}
      {moved.length > 0 && (
        <div class="caution stack">
          <p role="alert">
            The address has changed, but not what was given for the old one:{" "}
            {moved.map((name) => keyLabel(provider, name)).join(", ")}. Nothing has been sent. Replace or remove it,
            unless the new server should get it.
          </p>
          <label class="row">
            <input type="checkbox" name="moveSecrets" /> Send it to the new address
          </label>
        </div>
      )}
    </Step>
  );
}
