import { CalendarClock, Plus } from "lucide-preact";
import type { Schedule } from "../protocol/recipes";
import { call, info } from "../state/agent";
import { revisions } from "../state/changes";
import { route } from "../state/route";
import { Empty, Loaded } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { useLoad } from "../ui/hooks";
import { Page } from "../ui/Page";
import { useFilesRevision } from "./recipes/files";
import { useFolder } from "./recipes/folder";
import { Card } from "./schedules/Card";
import { closeDialog, openDialog } from "./schedules/dialog";
import { EditSchedule } from "./schedules/EditSchedule";
import { NewSchedule } from "./schedules/NewSchedule";
import { Runs } from "./schedules/Runs";

export function SchedulesPage() {
  const cwd = useFolder();
  const list = useLoad(() => call("_agent/schedules", {}), [revisions.schedules.value, useFilesRevision()]);
  const { id, more } = route.value;
  return (
    <Page
      title="Schedules"
      intro={`A schedule runs a recipe at set times while ${info.value.displayName} is open. Nobody is asked then, so a step that needs approval fails.`}
      tools={
        <button type="button" class="primary" onClick={() => openDialog("new")}>
          <Plus /> New schedule
        </button>
      }
    >
      <Loaded from={list}>
        {({ schedules, hasScheduler }) => (
          <>
            {!hasScheduler && <p class="caution">Nothing is running the schedules at the moment.</p>}
            {!schedules.length && <Empty icon={CalendarClock}>Nothing is scheduled.</Empty>}
            {schedules.map((schedule) => (
              <Card key={schedule.id} schedule={schedule} />
            ))}
            {id && <DialogOf key={id} schedule={schedules.find((schedule) => schedule.id === id)} />}
          </>
        )}
      </Loaded>
      {more.show === "new" && <NewSchedule cwd={cwd} />}
    </Page>
  );
}

function DialogOf({ schedule }: { schedule?: Schedule }) {
  if (!schedule) {
    return (
      <Dialog title="This schedule is gone" onClose={closeDialog}>
        <p>It has been removed. The chats of its runs can still be found by a search.</p>
      </Dialog>
    );
  }
  return route.value.more.show === "edit" ? <EditSchedule schedule={schedule} /> : <Runs id={schedule.id} />;
}
