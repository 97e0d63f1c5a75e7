import { Plus, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Index } from "../../protocol/extensions";
import { call } from "../../state/agent";
import { Field, IconButton, Problem } from "../../ui/controls";
import { FormDialog } from "../../ui/Dialog";
import { Section } from "./Section";

export function Indexes({ indexes }: { indexes: Index[] }) {
  const [isAdding, setIsAdding] = useState(false);
  const add = (
    <button type="button" onClick={() => setIsAdding(true)}>
      <Plus /> Add an index
    </button>
  );
  return (
    <Section title="Indexes" tools={add}>
      {indexes.length === 0 ? (
        <p class="hint">
          An index is a signed list of plugins. Add one to search it; its keeper gives you its place and key.
        </p>
      ) : (
        <div class="list">
          {indexes.map((index) => (
            <IndexRow key={index.name} index={index} />
          ))}
        </div>
      )}
      {isAdding && <AddIndex onClose={() => setIsAdding(false)} />}
    </Section>
  );
}

function IndexRow({ index: { name, location, key, setBy, removable, problem } }: { index: Index }) {
  const [isRemoving, setIsRemoving] = useState(false);
  const close = () => setIsRemoving(false);
  const remove = () => call("_agent/plugins/indexes/remove", { name }).then(close);
  return (
    <div class="row">
      <div class="grow">
        <b>{name}</b> <small>{location}</small> <small>Key {key}</small>
        <Problem text={problem} />
      </div>
      {removable ? (
        <IconButton icon={Trash2} label={`Remove the index ${name}`} onClick={() => setIsRemoving(true)} />
      ) : (
        <span class="badge">Set by the {setBy}</span>
      )}
      {isRemoving && (
        <FormDialog title={`Remove the index ${name}?`} verb="Remove" danger onSubmit={remove} onClose={close}>
          <p>What you have installed from it stays, and gets no more updates.</p>
        </FormDialog>
      )}
    </div>
  );
}

function AddIndex({ onClose }: { onClose(): void }) {
  async function submit(form: FormData) {
    const text = (name: string) => String(form.get(name));
    await call("_agent/plugins/indexes/add", { name: text("name"), location: text("location"), key: text("key") });
    onClose();
  }
  const plain = { required: true, autocomplete: "off", spellcheck: false };
  return (
    <FormDialog title="Add an index" verb="Add" onSubmit={submit} onClose={onClose}>
      <Field label="Name" hint="Lower-case letters, digits, - and _.">
        {(control) => <input {...control} {...plain} name="name" />}
      </Field>
      <Field label="Place" hint="oci://HOST/NAME, a web address, or a folder.">
        {(control) => <input {...control} {...plain} name="location" />}
      </Field>
      <Field label="Public key" hint="The key that signs its list: the key itself, or the path of a .pub file.">
        {(control) => <input {...control} {...plain} name="key" />}
      </Field>
    </FormDialog>
  );
}
