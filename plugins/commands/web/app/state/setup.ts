// Whether a provider must be set up before anything else.
import { signal } from "@preact/signals";
import type { ProviderKey } from "../protocol/setup";
import { call, info } from "./agent";

/** Undefined until it has been checked. */
export const needsSetup = signal<boolean | undefined>(undefined);

export const isMissing = (key: ProviderKey) => key.required && !key.isSet && !key.default;

/** A brand may have chosen the provider, and left the key to the user. */
export async function checkSetup() {
  if (needsSetup.value !== undefined) return;
  const { providers } = await call("_agent/providers", {});
  const chosen = providers.find((provider) => provider.id === info.value.provider);
  needsSetup.value = !info.value.provider || !!chosen?.keys.some(isMissing);
}
