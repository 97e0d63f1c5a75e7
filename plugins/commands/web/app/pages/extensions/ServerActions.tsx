import { useState } from "preact/hooks";
import type { Extension } from "../../protocol/extensions";
import { call } from "../../state/agent";
import { FormDialog } from "../../ui/Dialog";
import { useAction } from "../../ui/hooks";
import { Failure } from "./Failure";
import { toolCount, useTrial } from "./trial";

export function ServerActions({ extension: { id, name, signedIn } }: { extension: Extension }) {
  const action = useAction();
  const trial = useTrial();
  const [outcome, setOutcome] = useState("");
  const [isRemoving, setIsRemoving] = useState(false);

  async function check() {
    setOutcome("Starting it…");
    const reply = await trial(call("_agent/extensions/check", { id })).finally(() => setOutcome(""));
    if (reply) setOutcome(`It works, with ${toolCount(reply.tools)}.`);
  }

  async function signOut() {
    await call("_agent/extensions/sign_out", { id });
    setOutcome("Signed out. Check it to sign in again.");
  }

  async function remove() {
    const { turnedOff } = await call("_agent/extensions/remove", { id });
    setIsRemoving(false);
    if (turnedOff) setOutcome("It comes from another file than your settings, so it was turned off.");
  }

  const button = (text: string, label: string, onClick: () => unknown) => (
    <button type="button" aria-label={label} onClick={onClick}>
      {text}
    </button>
  );
  const run = (work: () => Promise<void>) => () => action.busy || action.run(work);
  return (
    <>
      <div class="row wrap" aria-busy={action.busy}>
        {button("Check", `Check ${name}`, run(check))}
        {button("Remove", `Remove ${name}`, () => setIsRemoving(true))}
        {signedIn && button("Sign out", `Sign out of ${name}`, run(signOut))}
        <small role="status">{outcome}</small>
      </div>
      <Failure text={action.error} />
      {isRemoving && (
        <FormDialog
          title={`Remove ${name}?`}
          verb="Remove"
          danger
          onSubmit={remove}
          onClose={() => setIsRemoving(false)}
        >
          <p>New chats will not have it. The secrets that were stored with it, and its sign-in, will be forgotten.</p>
        </FormDialog>
      )}
    </>
  );
}
