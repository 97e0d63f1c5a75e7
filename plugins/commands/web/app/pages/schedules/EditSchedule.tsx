import type { Schedule } from "../../protocol/recipes";
import { call } from "../../state/agent";
import { Problem } from "../../ui/controls";
import { FormDialog } from "../../ui/Dialog";
import { shortPath } from "../../ui/format";
import { useLoad } from "../../ui/hooks";
import { useFilesRevision } from "../recipes/files";
import { Parameters, valuesOf } from "../recipes/Parameters";
import { CONSENT_PREFIX, useTyped } from "../recipes/typed";
import { FILE_STATES } from "./Card";
import { closeDialog } from "./dialog";
import { cronOf, hasNewTimes, useZones, When } from "./When";
import { Where } from "./Where";

/** It lets other text run unattended. */
const RENEW = `${CONSENT_PREFIX}renew`;

/** It sends only what the user has touched, so the rest stays as it is stored. */
export function EditSchedule({ schedule }: { schedule: Schedule }) {
  const { id, source, recipe: copy } = schedule;
  const typed = useTyped("schedule", id);
  const zones = useZones();
  const cwd = typed.fields.folder ?? schedule.working_dir;
  const renewCopy = !!typed.fields[RENEW] && copy.file === "changed";
  const current = useLoad(
    async () => (renewCopy ? call("_agent/recipes/get", { cwd, recipe: source }) : undefined),
    [renewCopy, cwd, useFilesRevision()],
  );
  const parameters = renewCopy ? current.value?.parameters : copy.parameters;

  function close() {
    typed.forget();
    closeDialog();
  }

  async function save() {
    await call("_agent/schedules/edit", {
      id,
      cron: hasNewTimes(typed) ? cronOf(typed, schedule.cron) : undefined,
      timeZone: typed.fields.zone || undefined,
      cwd: typed.fields.folder,
      values: valuesOf(typed, parameters ?? []),
      renewCopy,
    });
    close();
  }

  return (
    <FormDialog title={`Edit ${id}`} verb="Save" disabled={!parameters} onSubmit={save} onClose={close}>
      <When typed={typed} cron={schedule.cron} zone={schedule.time_zone ?? ""} zones={zones.all} />
      <Where cwd={cwd} onChoose={(path) => typed.settle("folder", path)} />
      <div class="field">
        <b>Recipe</b>
        <small>
          A copy of {shortPath(source)}. {FILE_STATES[copy.file]}
        </small>
        {copy.file === "changed" && (
          <label class="row">
            <input
              type="checkbox"
              checked={renewCopy}
              onChange={(event) => typed.set(RENEW, event.currentTarget.checked ? "yes" : "")}
            />
            Use the recipe's current text
          </label>
        )}
      </div>
      <Problem text={current.error} />
      {parameters && <Parameters parameters={parameters} values={copy.values} hidden={copy.hidden} typed={typed} />}
    </FormDialog>
  );
}
