import type { Rule, RuleList } from "../../protocol/setup";
import { call } from "../../state/agent";
import { folder } from "../../state/sessions";
import { Field } from "../../ui/controls";
import { FormDialog } from "../../ui/Dialog";
import { baseName } from "../../ui/format";

export const EFFECTS: Record<RuleList, string> = {
  always_allow: "Always allow",
  ask_before: "Ask first",
  never_allow: "Never allow",
  deny: "Never allow",
};

export function NewRule({ project, onClose }: { project: string; onClose(): void }) {
  const choices: (Omit<Rule, "rule"> & { name: string })[] = [
    { list: "never_allow", name: EFFECTS.never_allow },
    { list: "ask_before", name: EFFECTS.ask_before },
    { list: "always_allow", name: EFFECTS.always_allow },
    { list: "always_allow", name: `${EFFECTS.always_allow}, only in ${baseName(project)}`, project },
  ];
  async function add(form: FormData) {
    const choice = choices.find(({ name }) => name === form.get("effect"));
    if (!choice) return;
    const rule = String(form.get("rule"));
    await call("_agent/rules/add", { cwd: folder.value, rule, list: choice.list, project: choice.project });
    onClose();
  }
  return (
    <FormDialog title="Add a rule" verb="Add" onSubmit={add} onClose={onClose}>
      <Field label="Rule" hint="A tool, or a tool and a pattern: shell(git push*), read(.env), write(src/**)">
        {(control) => <input {...control} name="rule" required autocomplete="off" spellcheck={false} />}
      </Field>
      <Field label="Effect">
        {(control) => (
          <select {...control} name="effect">
            {choices.map(({ name }) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </select>
        )}
      </Field>
    </FormDialog>
  );
}
