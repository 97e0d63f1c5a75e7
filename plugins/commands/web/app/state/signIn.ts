// The sign-in that waits for the user, in a chat or while a provider is set up.
import { signal } from "@preact/signals";
import type { Values } from "../protocol/common";
import type { Provider, SignInPrompt } from "../protocol/setup";
import { Refusal } from "../protocol/socket";
import { call, send, status } from "./agent";

const AUTH_REQUIRED = -32000;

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

/** Does `action`. If it is refused for want of a sign-in, it does it again once the user has signed in. */
export async function withSignIn<T>(provider: Provider, values: Values, action: () => Promise<T>) {
  try {
    return await action();
  } catch (error) {
    if (!(provider.signsIn && error instanceof Refusal && error.code === AUTH_REQUIRED)) throw error;
  }
  await call("_agent/providers/login", { provider: provider.id, values });
  return action();
}
