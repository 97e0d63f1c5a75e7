// What is entered stays in the page until the last step stores it.
import { useEffect, useState } from "preact/hooks";
import type { Provider, Stored, Trial } from "../../protocol/setup";
import { setupWarning } from "../../state/signIn";
import { KeysStep, type Listing } from "./KeysStep";
import { ModelStep } from "./ModelStep";

interface Props {
  provider: Provider;
  modelLock?: string;
  onBack(): void;
  onStored(stored: Stored): void;
}

export function Connect({ provider, modelLock, onBack, onStored }: Props) {
  const [state, setState] = useState<{ trial?: Trial; listing?: Listing }>({});
  const { trial, listing } = state;
  useEffect(() => {
    setupWarning.value = "";
  }, []);
  if (!trial || !listing) {
    const onListed = (trial: Trial, listing: Listing) => setState({ trial, listing });
    return <KeysStep provider={provider} typed={trial?.values ?? {}} onBack={onBack} onListed={onListed} />;
  }
  return <ModelStep {...{ provider, trial, listing, modelLock, onStored }} onBack={() => setState({ trial })} />;
}
