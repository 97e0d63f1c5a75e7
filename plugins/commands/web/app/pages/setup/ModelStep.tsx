import { useState } from "preact/hooks";
import type { Provider, Stored, Trial } from "../../protocol/setup";
import { call, refreshInfo } from "../../state/agent";
import { isCancelled, withSignIn } from "../../state/signIn";
import { ModelField } from "../../ui/ModelField";
import type { Listing } from "./KeysStep";
import { useIsShown } from "./providers";
import { Step } from "./Step";

interface Props {
  provider: Provider;
  trial: Trial;
  listing: Listing;
  modelLock?: string;
  onBack(): void;
  onStored(stored: Stored): void;
}

export function ModelStep({ provider, trial, listing, modelLock, onBack, onStored }: Props) {
  const [hasFailedTest, setHasFailedTest] = useState(false);
  const isShown = useIsShown();

  // The test is a request of its own, so that nothing is stored if the user leaves or closes the page meanwhile.
  async function save(form: FormData) {
    const choice = { ...trial, model: String(form.get("model")).trim() };
    setHasFailedTest(false);
    await call("_agent/providers/review", choice);
    try {
      if (!form.has("force")) await withSignIn(provider, trial, isShown, () => call("_agent/providers/test", choice));
    } catch (error) {
      if (isCancelled(error)) return;
      setHasFailedTest(true);
      throw error;
    }
    if (!isShown()) return;
    const stored = await call("_agent/providers/set", { ...choice, force: true });
    await refreshInfo();
    onStored(stored);
  }

  const { models, problem } = listing;
  const usual = provider.usualModel ?? "";
  const first = modelLock || !models.length || models.includes(usual) ? usual : "";
  const forceVerb = hasFailedTest ? "Use it anyway" : undefined;
  return (
    <Step title={provider.name} verb="Start" forceVerb={forceVerb} onSubmit={save} onBack={onBack}>
      {problem && <p class="caution">{problem}</p>}
      <ModelField models={models} first={first} lock={modelLock} />
      <small>A short message is sent to check that it works. Nothing is saved until it does.</small>
    </Step>
  );
}
