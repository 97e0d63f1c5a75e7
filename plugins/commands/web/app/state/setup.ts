// Whether a provider must be set up before anything else.
import { signal } from "@preact/signals";
import type { SetupStep } from "../protocol/setup";
import { call } from "./agent";

/** Undefined until it has been checked. */
export const needsSetup = signal<boolean | undefined>(undefined);

/** A brand may have chosen the provider, and left the key or the sign-in to the user. */
export const neededStep = signal<SetupStep | undefined>(undefined);

export async function checkSetup() {
  if (needsSetup.value === undefined) await checkSetupAgain();
}

export async function checkSetupAgain() {
  neededStep.value = (await call("_agent/providers/needed", {})).step;
  needsSetup.value = !!neededStep.value;
}
