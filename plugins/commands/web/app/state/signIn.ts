// The sign-in that waits for the user, in a chat or while a provider is set up.
import { signal } from "@preact/signals";
import type { Provider, SignInPrompt, Trial } from "../protocol/setup";
import { Refusal } from "../protocol/socket";
import { call, send, status } from "./agent";

const AUTH_REQUIRED = -32000;
const CANCELLED = -32800;

export const signInPrompt = signal<SignInPrompt | undefined>(undefined);

// Its end may be missed meanwhile. A chat that still waits tells it again when it is loaded.
status.subscribe((now) => {
  if (now === "lost") signInPrompt.value = undefined;
});

/** The last warning from a provider that is being set up. */
export const setupWarning = signal("");

export function cancelSignIn() {
  const sessionId = signInPrompt.value?.sessionId;
  signInPrompt.value = undefined;
  if (sessionId) send({ method: "session/cancel", params: { sessionId } });
  else call("_agent/providers/login/cancel", {}).catch(console.warn);
}

export const isUnauthorised = (error: unknown) => error instanceof Refusal && error.code === AUTH_REQUIRED;

export const isCancelled = (error: unknown) => error instanceof Refusal && error.code === CANCELLED;

const wantsSignIn = (provider: Provider, error: unknown) => provider.signsIn && isUnauthorised(error);

/** False if the user calls it off. */
export async function signIn(trial: Partial<Trial>) {
  try {
    await call("_agent/providers/login", trial);
    return true;
  } catch (error) {
    if (isCancelled(error)) return false;
    throw error;
  }
}

/** Does `action`. If it is refused for want of a sign-in that `isWanted`, it does it again after one. */
export async function withSignIn<T>(
  provider: Provider,
  trial: Trial,
  isWanted: () => boolean,
  action: () => Promise<T>,
) {
  try {
    return await action();
  } catch (error) {
    if (!(wantsSignIn(provider, error) && isWanted())) throw error;
  }
  await call("_agent/providers/login", trial);
  return action();
}
