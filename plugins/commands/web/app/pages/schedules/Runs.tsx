import { call } from "../../state/agent";
import { revisions } from "../../state/changes";
import { href } from "../../state/route";
import { Loaded } from "../../ui/controls";
import { Dialog } from "../../ui/Dialog";
import { label, moment } from "../../ui/format";
import { useLoad } from "../../ui/hooks";
import { closeDialog } from "./dialog";

export function Runs({ id }: { id: string }) {
  const list = useLoad(() => call("_agent/schedules/runs", { id }), [revisions.schedules.value]);
  return (
    <Dialog title={`Runs of ${id}`} onClose={closeDialog}>
      <Loaded from={list}>
        {({ runs }) => (
          <div class="list">
            {!runs.length && <p class="hint">It has not run yet.</p>}
            {runs.map((run) => (
              <div key={run.began} class="row wrap schedule-run">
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
