import { useState } from "preact/hooks";
import { route } from "../state/route";
import { Find } from "./plugins/Find";
import { Installed } from "./plugins/Installed";
import { type Proposal, Review } from "./plugins/Review";

/** A plan may appear between the two clicks of a double click, and the second must not agree to it unread. */
function ignoreSecondClick(event: MouseEvent) {
  if (event.detail > 1 && (event.target as Element).matches("[type=submit], label, input")) event.preventDefault();
}

export function PluginsPage() {
  const [proposal, propose] = useState<Proposal>();
  return (
    <>
      {route.value.id === "find" ? <Find propose={propose} /> : <Installed propose={propose} />}
      {proposal && (
        <div onClickCapture={ignoreSecondClick}>
          <Review {...proposal} onClose={() => propose(undefined)} />
        </div>
      )}
    </>
  );
}
