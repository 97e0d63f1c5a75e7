import { cancelSignIn, signInPrompt } from "./state/signIn";
import { OutsideLink } from "./ui/controls";
import { Dialog } from "./ui/Dialog";

export function SignIn() {
  if (!signInPrompt.value) return null;
  const { provider, url, code } = signInPrompt.value;
  return (
    <Dialog title={`Sign in to ${provider}`} onClose={cancelSignIn}>
      <div class="stack">
        <p>
          Open <OutsideLink to={url}>the sign-in page at {new URL(url).host}</OutsideLink>
          {code ? " and enter this code:" : "."}
        </p>
        {code && <code class="sign-in-code">{code}</code>}
        <p class="hint">This closes by itself once you have signed in.</p>
        <div class="actions">
          <button type="button" onClick={cancelSignIn}>
            Cancel
          </button>
        </div>
      </div>
    </Dialog>
  );
}
