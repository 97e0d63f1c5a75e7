import { call } from "../../state/agent";
import { revisions } from "../../state/changes";
import { Loaded, Problem } from "../../ui/controls";
import { revealed } from "../../ui/format";
import { useLoad } from "../../ui/hooks";
import type { Propose } from "./Review";

export function Updates({ propose }: { propose: Propose }) {
  const list = useLoad(() => call("_agent/plugins/updates", {}), [revisions.plugins.value]);
  return (
    <div class="stack" role="status">
      <Loaded from={list}>
        {({ updates, problems }) => (
          <>
            <Problem text={problems.join("\n")} />
            {updates.length + problems.length === 0 && <p class="hint">There is nothing to update.</p>}
            {updates.map(({ name, from, to, place, changes, withdrawal }) => (
              <div key={place} class="row caution">
                <span class="grow">
                  <b>{name}</b> {from} → {to}
                  <small>{revealed([withdrawal, ...changes].filter(Boolean).join("; "))}</small>
                </span>
                <button
                  type="button"
                  aria-label={`Update ${name}`}
                  onClick={() => propose({ verb: "Update", subject: name, change: { action: "install", place } })}
                >
                  Update
                </button>
              </div>
            ))}
          </>
        )}
      </Loaded>
    </div>
  );
}
