import cronstrue from "cronstrue";
import { Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Schedule, ScheduleAction, ScheduledRecipe } from "../../protocol/recipes";
import { call } from "../../state/agent";
import { href } from "../../state/route";
import { IconButton, Problem } from "../../ui/controls";
import { FormDialog } from "../../ui/Dialog";
import { baseName, label, moment, shortPath } from "../../ui/format";
import { useAction } from "../../ui/hooks";
import { openDialog } from "./dialog";
import { browserZone } from "./When";

export const FILE_STATES = {
  same: "Changes to the file do not reach it by themselves.",
  changed: "The file has changed since.",
  gone: "The file is gone, or cannot be read.",
};

export function Card({ schedule }: { schedule: Schedule }) {
  const { id, paused, running } = schedule;
  const [isRemoving, setRemoving] = useState(false);
  const action = useAction();
  const change = (action: ScheduleAction) => call("_agent/schedules/change", { id, action });
  const act = (what: ScheduleAction) => () => action.run(() => change(what));
  return (
    <section class="card stack schedule" aria-label={id}>
      <div class="row">
        <h2 class="grow">{id}</h2>
        {paused && <span class="badge">Paused</span>}
        <IconButton icon={Trash2} label="Remove" onClick={() => setRemoving(true)} />
      </div>
      <Facts schedule={schedule} />
      <div class="row wrap">
        <button type="button" aria-disabled={!!running} onClick={running ? undefined : act("run")}>
          Run now
        </button>
        <button type="button" onClick={act(paused ? "resume" : "pause")}>
          {paused ? "Resume" : "Pause"}
        </button>
        <button type="button" onClick={() => openDialog("edit", id)}>
          Edit
        </button>
        <button type="button" onClick={() => openDialog("runs", id)}>
          Past runs
        </button>
      </div>
      {running && (
        <div class="row wrap schedule-running">
          <span class="grow" role="status">
            {running.session_id ? `Running since ${moment(running.began)}` : "Starting…"}
          </span>
          {running.session_id && <a href={href("chat", running.session_id)}>Watch it</a>}
          <button type="button" onClick={act("stop")}>
            Stop
          </button>
        </div>
      )}
      <Problem text={action.error ?? (schedule.error && `It cannot run: ${schedule.error}`)} />
      {isRemoving && (
        <FormDialog
          title={`Remove ${id}?`}
          verb="Remove"
          danger
          onSubmit={() => change("remove")}
          onClose={() => setRemoving(false)}
        >
          <p>The schedule, its copy of the recipe and its list of runs will be gone. The recipe's file stays.</p>
        </FormDialog>
      )}
    </section>
  );
}

function Facts({ schedule }: { schedule: Schedule }) {
  const { recipe, source, time_zone: zone, next_run: next, last_run: last } = schedule;
  return (
    <dl>
      <dt>Recipe</dt>
      <dd>
        {recipe.title || baseName(source)}
        <small>
          It runs a copy of {shortPath(source)}. {FILE_STATES[recipe.file]}
        </small>
      </dd>
      {recipe.parameters.length > 0 && (
        <>
          <dt>Values</dt>
          <dd>
            <Values recipe={recipe} />
          </dd>
        </>
      )}
      <dt>When</dt>
      <dd>
        {inWords(schedule.cron)} {zone && `(${zone})`}
      </dd>
      <dt>Folder</dt>
      <dd>{shortPath(schedule.working_dir)}</dd>
      <dt>Next run</dt>
      <dd>{next && !schedule.paused ? moment(next) + (zone === browserZone() ? "" : ", your time") : "None"}</dd>
      <dt>Last run</dt>
      <dd>
        {last ? `${label(last.outcome)}, ${moment(last.began)}` : "None yet"}
        {last?.reason && <small class="schedule-excerpt">{last.reason}</small>}
      </dd>
    </dl>
  );
}

function Values({ recipe: { parameters, values, hidden } }: { recipe: ScheduledRecipe }) {
  return (
    <ul>
      {parameters.map(({ key, default: usual }) => {
        const value = hidden.includes(key) ? "" : (values[key] ?? usual);
        return (
          <li key={key} class="schedule-excerpt">
            {label(key)}: {value || <i class="hint">{hidden.includes(key) ? "a secret" : "empty"}</i>}
          </li>
        );
      })}
    </ul>
  );
}

function inWords(cron: string) {
  try {
    return cronstrue.toString(cron, { verbose: true });
  } catch {
    return cron;
  }
}
