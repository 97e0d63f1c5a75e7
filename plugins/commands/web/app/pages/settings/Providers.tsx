import { useState } from "preact/hooks";
import type { Provider, ProviderKey } from "../../protocol/setup";
import { call, info } from "../../state/agent";
import { href } from "../../state/route";
import { folder } from "../../state/sessions";
import { checkSetupAgain } from "../../state/setup";
import { setupWarning, signIn } from "../../state/signIn";
import { Loaded, Problem } from "../../ui/controls";
import { FormDialog } from "../../ui/Dialog";
import { shortPath } from "../../ui/format";
import { useAction } from "../../ui/hooks";
import { keyLabel, useProviders } from "../setup/providers";

const isListed = (provider: Provider) =>
  provider.isSetUp || provider.id === info.value.provider || provider.keys.some((key) => key.storedIn);

export function Providers() {
  const listing = useProviders();
  // One that the user has signed out of stays, so that they see it happen and can sign in again.
  const [touched, setTouched] = useState<string[]>([]);
  const onTouch = (id: string) => setTouched([...touched, id]);
  return (
    <section class="card stack" aria-labelledby="providers">
      <div class="row">
        <h2 class="grow" id="providers" tabIndex={-1}>
          Providers
        </h2>
        <a class="button" href={href("setup")}>
          Add a provider
        </a>
      </div>
      <Loaded from={listing}>
        {({ providers }) =>
          providers
            .filter((provider) => isListed(provider) || touched.includes(provider.id))
            .map((provider) => <Entry key={provider.id} provider={provider} onTouch={onTouch} />)
        }
      </Loaded>
    </section>
  );
}

function standing(provider: Provider) {
  if (provider.isSignedIn) return "Signed in";
  if (provider.signsIn) return "Not signed in";
  return provider.isSetUp ? "" : "Not set up";
}

function Entry({ provider, onTouch }: { provider: Provider; onTouch(id: string): void }) {
  const [removed, setRemoved] = useState<ProviderKey>();
  const [warning, setWarning] = useState("");
  const action = useAction();
  const { id, name, isSignedIn } = provider;

  async function signInOrOut() {
    onTouch(id);
    setupWarning.value = "";
    if (isSignedIn) await call("_agent/providers/logout", { provider: id });
    else await signIn({ provider: id });
    setWarning(setupWarning.value);
    if (id === info.value.provider) await checkSetupAgain();
  }

  return (
    <section class="entry stack" aria-label={name}>
      <div class="row wrap">
        <div class="grow">
          <h3>{name}</h3>
          <small role="status">{standing(provider)}</small>
        </div>
        {provider.signsIn && (
          <button type="button" aria-busy={action.busy} onClick={() => !action.busy && action.run(signInOrOut)}>
            {isSignedIn ? "Sign out" : "Sign in"}
          </button>
        )}
        <a class="button" href={href("setup", id)} aria-label={`Edit ${name}`}>
          Edit
        </a>
      </div>
      {provider.keys
        .filter((key) => key.isSet || key.storedIn)
        .map((key) => (
          <KeyRow key={key.name} provider={provider} setting={key} onRemove={() => setRemoved(key)} />
        ))}
      {warning && <p class="caution">{warning}</p>}
      <Problem text={action.error} />
      {removed && <Removal provider={provider} setting={removed} onClose={() => setRemoved(undefined)} />}
    </section>
  );
}

function origin({ lock, overriddenBy, storedIn }: ProviderKey) {
  if (lock) return "Locked by policy";
  if (!storedIn) return overriddenBy ? `From ${overriddenBy}` : "From settings that are only read here";
  return `Saved in ${shortPath(storedIn)}${overriddenBy ? `, but overridden by ${overriddenBy}` : ""}`;
}

interface KeyProps {
  provider: Provider;
  setting: ProviderKey;
}

function KeyRow({ provider, setting, onRemove }: KeyProps & { onRemove(): void }) {
  const label = keyLabel(provider, setting.name);
  return (
    <div class="row">
      <div class="grow">
        {label}
        {setting.value && `: ${setting.value}`}
        <small>{origin(setting)}</small>
      </div>
      {setting.storedIn && (
        <button type="button" class="quiet" aria-label={`Remove ${label}`} onClick={onRemove}>
          Remove
        </button>
      )}
    </div>
  );
}

function Removal({ provider, setting, onClose }: KeyProps & { onClose(): void }) {
  async function remove() {
    await call("_agent/providers/forget", { provider: provider.id, cwd: folder.value, keys: [setting.name] });
    onClose();
    // The button that had the focus goes with its row.
    requestAnimationFrame(() => document.getElementById("providers")?.focus());
  }
  const title = `Remove from ${provider.name}: ${keyLabel(provider, setting.name)}`;
  return (
    <FormDialog title={title} verb="Remove" danger onSubmit={remove} onClose={onClose}>
      <p>
        <code>{setting.name}</code> is removed from {shortPath(setting.storedIn ?? "")}.
        {setting.secret && " It cannot be brought back, and stays valid until you revoke it with the provider."}
      </p>
    </FormDialog>
  );
}
