import { info } from "../../state/agent";
import { signIn } from "../../state/signIn";
import { useSetupFromElsewhere } from "./providers";
import { Step } from "./Step";

/** With single sign-on, who the user is decides what policy allows, so this comes before any chat. */
export function FirstSignIn({ onDone }: { onDone(): void }) {
  const { provider, displayName } = info.value;
  useSetupFromElsewhere();
  async function submit() {
    if (await signIn({ provider })) onDone();
  }
  return (
    <Step title="Sign in to begin" verb="Sign in" onSubmit={submit}>
      <p class="hint">{displayName} uses your organisation's account. You need no key.</p>
    </Step>
  );
}
