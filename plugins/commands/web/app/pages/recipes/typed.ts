// What the user has typed into a form. The tab's storage has all of it, and the address what is fit for a history.
import { useState } from "preact/hooks";
import type { Values } from "../../protocol/common";
import { go, route } from "../../state/route";

/** Keeps them apart from the address's other fields. */
const PREFIX = "form.";
/** Any site can link to an address, so a field whose name starts like this is never read from one. */
export const CONSENT_PREFIX = "consent.";
const LONGEST_IN_ADDRESS = 200;
/** So long a word may be a token, or an address with a password. */
const LONG_WORD = /\S{24}/;

export interface Typed {
  /** A field that has not been touched is absent, and one that has been emptied is empty. */
  fields: Partial<Values>;
  set(name: string, value: string): void;
  /** Also puts it in the address. Browsers limit how often that may change, so this is not for each key. */
  settle(name: string, value: string): void;
  /** Forgets the fields whose names start like this. */
  forget(start?: string): void;
}

function inAddress() {
  const isField = (name: string) => name.startsWith(PREFIX) && !name.startsWith(PREFIX + CONSENT_PREFIX);
  const fields = Object.entries(route.value.more).filter(([name]) => isField(name));
  return Object.fromEntries(fields.map(([name, value]) => [name.slice(PREFIX.length), value]));
}

function changeAddress(isDropped: (name: string) => boolean, added: Values = {}) {
  const { page, id, more } = route.value;
  const kept = Object.entries(more as Values).filter(([name]) => !isDropped(name));
  if (kept.length === Object.keys(more).length && !Object.keys(added).length) return;
  go(page, id, "replaceState", { ...Object.fromEntries(kept), ...added });
}

function store(key: string, fields: Partial<Values>) {
  sessionStorage.removeItem(key);
  try {
    if (Object.keys(fields).length) sessionStorage.setItem(key, JSON.stringify(fields));
  } catch (error) {
    // The storage is full. The form still holds the value.
    console.warn(error);
  }
}

/** `form` tells this form from all others, and must not change while it is on screen. */
export function useTyped(...form: string[]): Typed {
  const key = `form:${JSON.stringify(form)}`;
  const [fields, setFields] = useState<Partial<Values>>(() => ({
    ...inAddress(),
    ...JSON.parse(sessionStorage.getItem(key) ?? "{}"),
  }));

  function change(changed: (before: Partial<Values>) => Partial<Values>) {
    setFields((before) => {
      const after = changed(before);
      store(key, after);
      return after;
    });
  }

  const set = (name: string, value: string) => change((before) => ({ ...before, [name]: value }));

  function settle(name: string, value: string) {
    set(name, value);
    const fits = value.length <= LONGEST_IN_ADDRESS && !LONG_WORD.test(value);
    changeAddress((other) => other === PREFIX + name, fits ? { [PREFIX + name]: value } : {});
  }

  function forget(start = "") {
    change((before) => Object.fromEntries(Object.entries(before).filter(([name]) => !name.startsWith(start))));
    changeAddress((name) => name.startsWith(PREFIX + start));
  }

  return { fields, set, settle, forget };
}

type Edited = { currentTarget: { value: string } };

/** The properties that tie a control to the field `name`. A secret never reaches the address. */
export function bind(typed: Typed, name: string, first: string, isSecret = false) {
  return {
    value: typed.fields[name] ?? first,
    onInput: (event: Edited) => typed.set(name, event.currentTarget.value),
    onChange: (event: Edited) => (isSecret ? typed.set : typed.settle)(name, event.currentTarget.value),
  };
}
