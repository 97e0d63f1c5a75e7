import type { PlanEntry } from "@agentclientprotocol/sdk";
import { Circle, CircleCheck, CircleDot, ListChecks } from "lucide-preact";
import { label } from "../ui/format";

const ICONS = { pending: Circle, in_progress: CircleDot, completed: CircleCheck };

export function Plan({ entries }: { entries: PlanEntry[] }) {
  if (!entries.length) return null;
  const left = entries.filter((entry) => entry.status !== "completed");
  return (
    <details class="fold plan">
      <summary>
        <ListChecks />
        <span class="grow clip">{left[0]?.content ?? "Plan"}</span>
        <small>
          {entries.length - left.length} of {entries.length} done
        </small>
      </summary>
      <ul class="stack">
        {entries.map(({ content, status }, place) => {
          const Icon = ICONS[status];
          return (
            <li key={place} class="row">
              <Icon role="img" aria-label={label(status)} /> {content}
            </li>
          );
        })}
      </ul>
    </details>
  );
}
