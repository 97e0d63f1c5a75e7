import { useState } from "preact/hooks";
import { call } from "../state/agent";
import { folder } from "../state/sessions";
import { Field, Loaded, Problem } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { useLoad } from "../ui/hooks";
import { Parameters, valuesOf } from "./Parameters";

const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/** Each with the last three fields of its cron expression. */
const DAYS = [
  ["Every day", "* * *"],
  ["Every weekday", "* * MON-FRI"],
  ...WEEKDAYS.map((day) => [`Every ${day}`, `* * ${day.slice(0, 3).toUpperCase()}`]),
  ["On the first of each month", "1 * *"],
  ["Other…", ""],
];

export function NewSchedule({ onAdded, onClose }: { onAdded(): void; onClose(): void }) {
  const cwd = folder.value;
  const list = useLoad(() => call("_agent/recipes", { cwd }));
  const [chosen, setChosen] = useState<string>();
  const [days, setDays] = useState("* * *");
  const path = chosen ?? list.value?.recipes[0]?.path;
  const recipe = useLoad(
    async () => (path ? { path, ...(await call("_agent/recipes/get", { cwd, recipe: path })) } : undefined),
    [path],
  );

  async function submit(form: FormData) {
    const [hour, minute] = String(form.get("time")).split(":").map(Number);
    const cron = days ? `${minute} ${hour} ${days}` : String(form.get("cron"));
    const id = String(form.get("id")).trim();
    await call("_agent/schedules/add", { id, cron, cwd, recipe: path ?? "", values: valuesOf(form) });
    onAdded();
    onClose();
  }

  return (
    <FormDialog title="New schedule" verb="Add" disabled={!recipe.value} onSubmit={submit} onClose={onClose}>
      <Field label="Name">{(control) => <input {...control} name="id" required />}</Field>
      <Loaded from={list}>
        {({ recipes }) => (
          <Field label="Recipe" hint={recipes.length ? "" : "This folder has no recipe yet."}>
            {(control) => (
              <select {...control} value={path} onChange={(event) => setChosen(event.currentTarget.value)}>
                {recipes.map(({ name, path, title }) => (
                  <option key={path} value={path}>
                    {title || name}
                  </option>
                ))}
              </select>
            )}
          </Field>
        )}
      </Loaded>
      <Problem text={recipe.error} />
      {recipe.value && <Parameters key={recipe.value.path} recipe={recipe.value} />}
      <Field label="Repeat">
        {(control) => (
          <select {...control} value={days} onChange={(event) => setDays(event.currentTarget.value)}>
            {DAYS.map(([name, fields]) => (
              <option key={name} value={fields}>
                {name}
              </option>
            ))}
          </select>
        )}
      </Field>
      {days ? (
        <Field key="time" label="Time">
          {(control) => <input {...control} name="time" type="time" required defaultValue="09:00" />}
        </Field>
      ) : (
        <Field key="cron" label="Cron expression" hint="Minute, hour, day, month and weekday. 0 * * * * is every hour.">
          {(control) => <input {...control} name="cron" required />}
        </Field>
      )}
    </FormDialog>
  );
}
