// Choosing a provider, giving its key, and choosing a model: on the first run, and from the settings.
import { useState } from "preact/hooks";
import type { Provider, Stored } from "../protocol/setup";
import { info } from "../state/agent";
import { go, route } from "../state/route";
import { neededStep, needsSetup } from "../state/setup";
import { logo } from "../state/theme";
import { Loaded } from "../ui/controls";
import { useTitle } from "../ui/hooks";
import { Choose } from "./setup/Choose";
import { Connect } from "./setup/Connect";
import { FirstSignIn } from "./setup/FirstSignIn";
import { useProviders } from "./setup/providers";
import { Saved } from "./setup/Saved";

function finish() {
  if (route.value.page === "setup") go("new");
  needsSetup.value = false;
}

export function Setup() {
  const providers = useProviders();
  const isFirstRun = needsSetup.value;
  const [id, setId] = useState(isFirstRun ? info.value.provider : route.value.id);
  const [saved, setSaved] = useState<{ provider: Provider; stored: Stored }>();
  const chosen = providers.value?.providers.find((provider) => provider.id === id);
  useTitle("Set up");

  function step() {
    if (saved) return <Saved {...saved} onDone={finish} />;
    if (isFirstRun && neededStep.value === "sign_in") return <FirstSignIn onDone={finish} />;
    if (!chosen) {
      return <Loaded from={providers}>{({ providers }) => <Choose providers={providers} onChoose={setId} />}</Loaded>;
    }
    const onStored = (stored: Stored) =>
      stored.notice || stored.overridden.length ? setSaved({ provider: chosen, stored }) : finish();
    const modelLock = providers.value?.modelLock;
    return <Connect provider={chosen} modelLock={modelLock} onBack={() => setId("")} onStored={onStored} />;
  }

  return (
    <main class="setup">
      <div class="stack">
        <header class="hero">
          <img src={logo.value} alt="" />
          <h1>{isFirstRun ? `Welcome to ${info.value.displayName}` : "Set up a model"}</h1>
          {!id && <p>Choose who provides the AI model. You can change this later.</p>}
        </header>
        {step()}
        {info.value.provider && !saved && (
          <button type="button" class="quiet" onClick={finish}>
            Leave things as they are
          </button>
        )}
      </div>
    </main>
  );
}
