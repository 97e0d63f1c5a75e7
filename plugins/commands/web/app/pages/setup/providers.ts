// What the screens about providers share.
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Provider } from "../../protocol/setup";
import { call } from "../../state/agent";
import { revisions } from "../../state/changes";
import { folder } from "../../state/sessions";
import { needsSetup } from "../../state/setup";
import { useLoad } from "../../ui/hooks";

export function useProviders() {
  const cwd = folder.value;
  return useLoad(() => call("_agent/providers", { cwd }), [cwd, revisions.settings.value, revisions.plugins.value]);
}

/** Ends the first run once another tab or a terminal has done what it asks for. */
export function useSetupFromElsewhere() {
  const isShown = useIsShown();
  useLoad(async () => {
    if (!needsSetup.value) return;
    const { step } = await call("_agent/providers/needed", {});
    if (!step && isShown()) needsSetup.value = false;
  }, [revisions.settings.value]);
}

/** For work that must not go on once the user has left. */
export function useIsShown() {
  const isShown = useRef(true);
  useLayoutEffect(
    () => () => {
      isShown.current = false;
    },
    [],
  );
  return () => isShown.current;
}

export const about = (provider: Provider) => provider.firstRun || provider.description;

const USUAL_LABELS: [RegExp, string][] = [
  [/(^|_)API_KEY$/, "API key"],
  [/(^|_)(HOST|ENDPOINT)$/, "Address"],
  [/(^|_)BASE_URL$/, "Base URL"],
  [/(^|_)TIMEOUT$/, "Time-out in seconds"],
];

/** `OPENAI_CUSTOM_HEADERS` as "Custom headers". What is no key of the provider's stays as it is. */
export function keyLabel(provider: Provider, name: string) {
  const isOnly = (pattern: RegExp) => provider.keys.filter((key) => pattern.test(key.name)).length === 1;
  if (!provider.keys.some((key) => key.name === name)) return name;
  const usual = USUAL_LABELS.find(([pattern]) => pattern.test(name) && isOnly(pattern));
  if (usual) return usual[1];
  const ownWords = `${provider.id} ${provider.name}`.toUpperCase().split(/[^A-Z0-9]+/);
  const words = name.toUpperCase().split("_");
  while (words.length > 1 && ownWords.includes(words[0] ?? "")) words.shift();
  const text = words.map((word) => (word.length > 3 || word === "KEY" ? word.toLowerCase() : word)).join(" ");
  return text.charAt(0).toUpperCase() + text.slice(1);
}
