// Choosing a provider, giving its key, and choosing a model: on the first run, and from the settings.
import { ChevronRight } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Values } from "../protocol/common";
import type { Provider, ProviderKey } from "../protocol/setup";
import { call, info, refreshInfo } from "../state/agent";
import { go, route } from "../state/route";
import { isMissing, needsSetup } from "../state/setup";
import { setupWarning, withSignIn } from "../state/signIn";
import { logo } from "../state/theme";
import { Field, Loaded, Problem } from "../ui/controls";
import { useAction, useLoad, useTitle } from "../ui/hooks";
import { ModelField } from "../ui/ModelField";

const WELL_KNOWN = ["anthropic", "google", "ollama", "openai", "openrouter"];

function finish() {
  if (route.value.page === "setup") go("new");
  needsSetup.value = false;
}

export function Setup() {
  const providers = useLoad(() => call("_agent/providers", {}));
  const isFirstRun = needsSetup.value;
  const [id, setId] = useState(isFirstRun ? info.value.provider : undefined);
  const chosen = providers.value?.providers.find((provider) => provider.id === id);
  useTitle("Set up");
  return (
    <main class="setup">
      <div class="stack">
        <header class="hero">
          <img src={logo.value} alt="" />
          <h1>{isFirstRun ? `Welcome to ${info.value.displayName}` : "Set up a model"}</h1>
          {!id && <p>Choose who provides the AI model. You can change this later.</p>}
        </header>
        {chosen ? (
          <Connect provider={chosen} onBack={() => setId(undefined)} />
        ) : (
          <Loaded from={providers}>
            {({ providers }) => <Choose providers={providers} onChoose={({ id }) => setId(id)} />}
          </Loaded>
        )}
        {info.value.provider && (
          <button type="button" class="quiet" onClick={finish}>
            Leave things as they are
          </button>
        )}
      </div>
    </main>
  );
}

const about = (provider: Provider) => provider.firstRun || provider.description;

const hasKey = (provider: Provider) => provider.keys.some((key) => key.secret && key.isSet);

/** What is in use or ready comes first, then what most people look for. */
function rank(provider: Provider) {
  const merits = [
    provider.id === info.value.provider,
    hasKey(provider),
    provider.firstRun,
    WELL_KNOWN.includes(provider.id),
  ];
  return [...merits, provider.keys.some((key) => key.secret), true].findIndex(Boolean);
}

function Choose({ providers, onChoose }: { providers: Provider[]; onChoose(provider: Provider): void }) {
  const [words, setWords] = useState("");
  const found = providers
    .filter(({ id, name }) => `${id} ${name}`.toLowerCase().includes(words.trim().toLowerCase()))
    .sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
  return (
    <>
      <input
        type="search"
        aria-label="Search providers"
        placeholder="Search providers"
        onInput={(event) => setWords(event.currentTarget.value)}
      />
      <div class="list providers">
        {found.map((provider) => (
          <button key={provider.id} type="button" onClick={() => onChoose(provider)}>
            <span class="grow">
              <b>{provider.name}</b> <small>{about(provider)}</small>
            </span>
            {hasKey(provider) && <span class="badge">Key found</span>}
            <ChevronRight />
          </button>
        ))}
        {!found.length && <p class="hint">No provider has this name.</p>}
      </div>
    </>
  );
}

function Connect({ provider, onBack }: { provider: Provider; onBack(): void }) {
  const [step, setStep] = useState<{ models: string[]; problem?: string }>();
  const typed = useRef<Values>({});
  const action = useAction();
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => form.current?.querySelector<HTMLElement>("input, select, .primary")?.focus(), [step]);
  useEffect(() => {
    setupWarning.value = "";
  }, []);

  async function listModels(form: FormData) {
    const given = provider.keys.map((key) => [key, String(form.get(key.name)).trim()] as const);
    const changed = given.filter(([key, value]) => value && value !== key.value);
    const values = Object.fromEntries(changed.map(([key, value]) => [key.name, value]));
    typed.current = values;
    await withSignIn(provider, values, () => call("_agent/providers/models", { provider: provider.id, values })).then(
      ({ models }) => setStep({ models }),
      (error) => setStep({ models: [], problem: `The models could not be listed: ${error.message}` }),
    );
  }

  async function save(form: FormData) {
    const [model, force] = [String(form.get("model")).trim(), form.has("force")];
    const values = typed.current;
    await withSignIn(provider, values, () =>
      call("_agent/providers/set", { provider: provider.id, model, values, force }),
    );
    await refreshInfo();
    finish();
  }

  async function signOut() {
    setupWarning.value = "";
    const { wasSignedIn } = await call("_agent/providers/logout", { provider: provider.id });
    setupWarning.value ||= wasSignedIn ? "You are signed out." : "You were not signed in.";
  }

  const isMain = (key: ProviderKey, place: number) => isMissing(key) || (key.secret && (key.required || place === 0));
  const others = provider.keys.filter((key, place) => !isMain(key, place));
  const suggested = (provider.id === info.value.provider && info.value.model) || provider.defaultModel;
  const field = (key: ProviderKey) => <KeyField key={key.name} setting={key} typed={typed.current[key.name]} />;
  return (
    <form ref={form} class="card stack" onSubmit={action.onSubmit(step ? save : listModels)}>
      <h2>{provider.name}</h2>
      {step ? (
        <>
          {step.problem && <p class="caution">{step.problem}</p>}
          <ModelField models={step.models} first={step.problem || step.models.includes(suggested) ? suggested : ""} />
          <small>A short message is sent to check that it works.</small>
        </>
      ) : (
        <>
          {about(provider) && <p class="hint">{about(provider)}</p>}
          {provider.keys.filter(isMain).map(field)}
          {others.length > 0 && (
            <details>
              <summary>More settings</summary>
              <div class="stack">{others.map(field)}</div>
            </details>
          )}
        </>
      )}
      {setupWarning.value && (
        <p class="caution" role="status">
          {setupWarning.value}
        </p>
      )}
      <Problem text={action.error} />
      <div class="actions">
        {provider.signsIn && !step && (
          <button type="button" class="quiet" onClick={() => action.run(signOut)}>
            Sign out
          </button>
        )}
        <button type="button" onClick={() => action.run(async () => (step ? setStep(undefined) : onBack()))}>
          Back
        </button>
        <button type="submit" class="primary" aria-busy={action.busy}>
          {action.busy ? "Checking…" : step ? "Start" : "Continue"}
        </button>
        {action.error && (
          <button type="submit" name="force">
            Use it anyway
          </button>
        )}
      </div>
    </form>
  );
}

function KeyField({ setting, typed }: { setting: ProviderKey; typed?: string }) {
  const { name, description, secret, isSet } = setting;
  return (
    <Field label={description || name} hint={description && name}>
      {(control) => (
        <input
          {...control}
          name={name}
          type={(secret ? "password" : "text") as "text"}
          autocomplete="off"
          spellcheck={false}
          required={isMissing(setting)}
          placeholder={secret && isSet ? "Saved. Leave this empty to keep it." : (setting.default ?? "")}
          defaultValue={typed ?? setting.value ?? ""}
        />
      )}
    </Field>
  );
}
