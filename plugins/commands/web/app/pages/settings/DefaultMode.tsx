import { useState } from "preact/hooks";
import type { DefaultMode as Standing } from "../../protocol/setup";
import { call } from "../../state/agent";
import { revisions } from "../../state/changes";
import { folder } from "../../state/sessions";
import { Loaded, Problem } from "../../ui/controls";
import { FormDialog } from "../../ui/Dialog";
import { label } from "../../ui/format";
import { useLoad } from "../../ui/hooks";

export function DefaultMode() {
  const cwd = folder.value;
  const loading = useLoad(() => call("_agent/mode", { cwd }), [cwd, revisions.settings.value]);
  return (
    <section class="card stack" aria-label="Mode for new chats">
      <Loaded from={loading}>{(standing) => <Summary standing={standing} />}</Loaded>
    </section>
  );
}

function Summary({ standing }: { standing: Standing }) {
  const [isOpen, setIsOpen] = useState(false);
  const { mode, stored, modes, overriddenBy, lock, problem } = standing;
  const find = (id: string) => modes.find((it) => it.id === id);
  const nameOf = (id: string) => find(id)?.name ?? label(id);
  return (
    <>
      <div class="row">
        <div class="grow">
          <h2>Mode for new chats</h2>
          <p class="hint">{[nameOf(mode), find(mode)?.description].filter(Boolean).join(": ")}</p>
        </div>
        {!lock && (
          <button type="button" aria-label="Change the mode" onClick={() => setIsOpen(true)}>
            Change
          </button>
        )}
      </div>
      {lock && <small>Locked: {lock}</small>}
      {overriddenBy && (
        <p class="caution" role="status">
          This comes from {overriddenBy}, which overrides{" "}
          {stored ? `your choice, ${nameOf(stored)}` : "what you choose"}.
        </p>
      )}
      <Problem text={problem} />
      {isOpen && <Choice standing={standing} onClose={() => setIsOpen(false)} />}
    </>
  );
}

function Choice({ standing: { stored = "", modes, limit }, onClose }: { standing: Standing; onClose(): void }) {
  const submit = (form: FormData) =>
    call("_agent/mode/set", { mode: String(form.get("mode") ?? "") || null }).then(onClose);
  const unset = { id: "", name: "The default", description: "Saves no choice of your own" };
  return (
    <FormDialog title="The mode for new chats" verb="Use this mode" onSubmit={submit} onClose={onClose}>
      <div class="list" role="radiogroup" aria-label="Mode">
        {[...modes, unset].map(({ id, name, description }) => (
          <label key={id} class="row">
            <input type="radio" name="mode" value={id} defaultChecked={id === stored} required />
            <span>
              <b>{name}</b> <small>{description}</small>
            </span>
          </label>
        ))}
      </div>
      {limit && <small>Some modes are left out: {limit}</small>}
    </FormDialog>
  );
}
