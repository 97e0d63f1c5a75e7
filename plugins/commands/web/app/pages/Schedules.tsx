import cronstrue from "cronstrue";
import { CalendarClock, Plus, Trash2 } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import type { Schedule, ScheduleAction } from "../protocol/recipes";
import { call, info } from "../state/agent";
import { href } from "../state/route";
import { Empty, IconButton, Loaded, Problem } from "../ui/controls";
import { Dialog, FormDialog } from "../ui/Dialog";
import { baseName, label, moment } from "../ui/format";
import { useAction, useLoad } from "../ui/hooks";
import { Page } from "../ui/Page";
import { NewSchedule } from "./NewSchedule";
import { WorkingFolder } from "./Recipes";

export function SchedulesPage() {
  const list = useLoad(() => call("_agent/schedules", {}));
  const [isAdding, setAdding] = useState(false);
  useEffect(() => {
    const timer = setInterval(list.reload, 2000);
    return () => clearInterval(timer);
  }, []);
  const tools = (
    <>
      <WorkingFolder />
      <button type="button" class="primary" onClick={() => setAdding(true)}>
        <Plus /> New schedule
      </button>
    </>
  );
  return (
    <Page
      title="Schedules"
      intro={`A schedule runs a recipe at set times while ${info.value.displayName} is open. Nobody is asked then, so a step that needs approval fails.`}
      tools={tools}
    >
      <Loaded from={list}>
        {({ schedules, hasScheduler }) => (
          <>
            {!hasScheduler && <p class="caution">Nothing is running the schedules at the moment.</p>}
            {!schedules.length && <Empty icon={CalendarClock}>Nothing is scheduled.</Empty>}
            {schedules.map((schedule) => (
              <Card key={schedule.id} schedule={schedule} onChange={list.reload} />
            ))}
          </>
        )}
      </Loaded>
      {isAdding && <NewSchedule onAdded={list.reload} onClose={() => setAdding(false)} />}
    </Page>
  );
}

function inWords(cron: string) {
  try {
    return cronstrue.toString(cron, { verbose: true });
  } catch {
    return cron;
  }
}

function Card({ schedule, onChange }: { schedule: Schedule; onChange(): void }) {
  const { id, paused, next_run: next, last_run: last } = schedule;
  const [dialog, setDialog] = useState<"runs" | "remove">();
  const close = () => setDialog(undefined);
  const action = useAction();
  const change = (action: ScheduleAction) => call("_agent/schedules/change", { id, action }).then(onChange);
  const button = (text: string, what: ScheduleAction) => (
    <button type="button" onClick={() => action.run(() => change(what))}>
      {text}
    </button>
  );
  return (
    <section class="card stack" aria-label={id}>
      <div class="row">
        <h2 class="grow">{id}</h2>
        {paused && <span class="badge">Paused</span>}
      </div>
      <dl>
        <dt>When</dt>
        <dd>
          {inWords(schedule.cron)} {schedule.time_zone && `(${schedule.time_zone})`}
        </dd>
        <dt>Folder</dt>
        <dd title={schedule.working_dir}>{baseName(schedule.working_dir)}</dd>
        <dt>Next run</dt>
        <dd>{next && !paused ? moment(next) : "None"}</dd>
        <dt>Last run</dt>
        <dd>{last ? `${label(last.outcome)}, ${moment(last.began)}` : "None yet"}</dd>
      </dl>
      <Problem text={action.error} />
      <div class="row wrap">
        {last?.outcome === "running" ? button("Stop", "stop") : button("Run now", "run")}
        {paused ? button("Resume", "resume") : button("Pause", "pause")}
        <button type="button" onClick={() => setDialog("runs")}>
          Past runs
        </button>
        <span class="grow" />
        <IconButton icon={Trash2} label="Remove" onClick={() => setDialog("remove")} />
      </div>
      {dialog === "runs" && <Runs id={id} onClose={close} />}
      {dialog === "remove" && (
        <FormDialog title={`Remove ${id}?`} verb="Remove" danger onSubmit={() => change("remove")} onClose={close}>
          <p>The schedule and its list of runs will be gone. The recipe stays.</p>
        </FormDialog>
      )}
    </section>
  );
}

function Runs({ id, onClose }: { id: string; onClose(): void }) {
  const list = useLoad(() => call("_agent/schedules/runs", { id }));
  return (
    <Dialog title={`Runs of ${id}`} onClose={onClose}>
      <Loaded from={list}>
        {({ runs }) => (
          <div class="list">
            {!runs.length && <p class="hint">It has not run yet.</p>}
            {runs.map((run) => (
              <div key={run.began} class="row">
                <span class="grow">
                  <b>{label(run.outcome)}</b> {moment(run.began)} <small>{run.reason}</small>
                </span>
                {run.session_id && <a href={href("chat", run.session_id)}>Open the chat</a>}
              </div>
            ))}
          </div>
        )}
      </Loaded>
    </Dialog>
  );
}
