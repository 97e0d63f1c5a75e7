import { useState } from "preact/hooks";
import type { ProviderKey, Trial } from "../../protocol/setup";
import { Field } from "../../ui/controls";

/** What the user has changed in the form's fields. */
export function enteredValues(keys: ProviderKey[], form: FormData) {
  const values: Trial["values"] = {};
  for (const { name, value = "" } of keys) {
    const text = form.get(name)?.toString().trim();
    if (form.has(`remove ${name}`)) values[name] = null;
    else if (text !== undefined && text !== value.trim()) values[name] = text;
  }
  return values;
}

function placeholder({ secret, isSet, lock, inherited, ...key }: ProviderKey) {
  if (!secret || !isSet) return inherited ?? key.default ?? "";
  return lock ? "Set for you" : "Set. Leave this empty to keep it.";
}

interface Props {
  label: string;
  setting: ProviderKey;
  typed?: string | null;
}

export function KeyField({ label, setting, typed }: Props) {
  const { name, description, secret, lock, overriddenBy, storedIn } = setting;
  const [isRemoved, setIsRemoved] = useState(typed === null);
  return (
    <Field label={label} hint={lock ? `Locked: ${lock}` : description}>
      {(control) => (
        <>
          <input
            {...control}
            name={name}
            title={name}
            type={(secret ? "password" : "text") as "text"}
            autocomplete="off"
            spellcheck={false}
            required={setting.isMissing}
            readOnly={!!lock}
            disabled={isRemoved}
            placeholder={isRemoved ? "" : placeholder(setting)}
            defaultValue={typed ?? setting.value ?? ""}
          />
          {overriddenBy && <p class="caution">What you enter here is overridden by {overriddenBy}.</p>}
          {secret && storedIn && !lock && (
            <label class="row removal">
              <input
                type="checkbox"
                name={`remove ${name}`}
                aria-label={`Remove the saved one: ${label}`}
                checked={isRemoved}
                onChange={(event) => setIsRemoved(event.currentTarget.checked)}
              />
              Remove the saved one
            </label>
          )}
        </>
      )}
    </Field>
  );
}
