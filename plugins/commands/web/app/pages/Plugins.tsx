import { useState } from "preact/hooks";
import { route } from "../state/route";
import { Find } from "./plugins/Find";
import { Installed } from "./plugins/Installed";
import { type Proposal, Review } from "./plugins/Review";

export function PluginsPage() {
  const [proposal, propose] = useState<Proposal>();
  return (
    <>
      {route.value.id === "find" ? <Find propose={propose} /> : <Installed propose={propose} />}
      {proposal && <Review {...proposal} onClose={() => propose(undefined)} />}
    </>
  );
}
