import { useState } from "preact/hooks";
import { call } from "../../state/agent";
import { Field } from "../../ui/controls";
import { Dialog } from "../../ui/Dialog";
import { revealed } from "../../ui/format";
import { useAction } from "../../ui/hooks";
import { Done } from "../plugins/Done";
import { Failure } from "./Failure";
import { Pairs, pairsOf } from "./Pairs";
import { toolCount, useTrial } from "./trial";

const KINDS = [
  ["command", "A command on this machine"],
  ["address", "An address"],
] as const;

export function AddServer({ onClose }: { onClose(): void }) {
  const [kind, setKind] = useState<"command" | "address">("command");
  const [failure, setFailure] = useState("");
  const [added, setAdded] = useState<{ id: string; tools?: string[]; warnings: string[] }>();
  const action = useAction();
  const trial = useTrial();

  async function submit(form: FormData) {
    setFailure("");
    const server = {
      name: String(form.get("name")),
      [kind]: String(form.get(kind)),
      variables: pairsOf(form, "Variable"),
      headers: pairsOf(form, "Header"),
      force: form.has("force"),
    };
    const reply = await trial(call("_agent/extensions/add", server));
    if (reply && "failure" in reply) setFailure(reply.failure);
    else setAdded(reply);
  }

  if (added) {
    const { id, tools, warnings } = added;
    return (
      <Dialog title={`${id} is added`} onClose={onClose}>
        <Done warnings={warnings} onClose={onClose}>
          <p>{tools ? `It works, and new chats have its ${toolCount(tools)}.` : "New chats will try to start it."}</p>
          {tools && <code class="hint">{revealed(tools.join(", "))}</code>}
        </Done>
      </Dialog>
    );
  }
  const plain = { required: true, autocomplete: "off", spellcheck: false };
  return (
    <Dialog title="Add an MCP server" onClose={onClose}>
      <form class="stack" onSubmit={action.onSubmit(submit)} onInput={() => setFailure("")}>
        <Field label="Name" hint="Letters, digits, - and _. It starts the names of its tools.">
          {(control) => <input {...control} {...plain} name="name" />}
        </Field>
        <fieldset class="row wrap kinds" aria-label="Where the server is">
          {KINDS.map(([value, text]) => (
            <label key={value} class="row">
              <input type="radio" name="kind" checked={kind === value} onChange={() => setKind(value)} /> {text}
            </label>
          ))}
        </fieldset>
        {/* Both stay in the form, so that a look at the other kind loses nothing. What is disabled is not sent. */}
        <fieldset class="stack" disabled={kind !== "command"} hidden={kind !== "command"}>
          <Field label="Command" hint="It runs with all your rights. The path of a server.json will do too.">
            {(control) => <input {...control} {...plain} name="command" placeholder="npx -y some-server" />}
          </Field>
          <Pairs noun="Variable" hint="One whose name suggests a secret, such as API_KEY, goes to the secret store." />
        </fieldset>
        <fieldset class="stack" disabled={kind !== "address"} hidden={kind !== "address"}>
          <Field label="Address" hint="If it wants you to sign in, your browser opens.">
            {(control) => <input {...control} {...plain} name="address" placeholder="https://example.com/mcp" />}
          </Field>
          <Pairs noun="Header" hint="Their values go to the secret store." secret />
        </fieldset>
        <Failure text={action.error ?? (failure && `It does not work, so nothing was saved: ${failure}`)} />
        <div class="foot stack">
          <div class="actions">
            <button type="button" onClick={onClose}>
              Cancel
            </button>
            <button type="submit" class="primary" aria-busy={action.busy}>
              {action.busy ? "Trying it…" : "Add"}
            </button>
            {failure && (
              <button type="submit" name="force" class="anyway">
                Add it anyway
              </button>
            )}
          </div>
        </div>
      </form>
    </Dialog>
  );
}
