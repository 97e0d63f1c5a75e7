import { useState } from "preact/hooks";
import type { Change, Plan } from "../../protocol/extensions";
import { call } from "../../state/agent";
import { Loaded } from "../../ui/controls";
import { Dialog, FormDialog } from "../../ui/Dialog";
import { revealed } from "../../ui/format";
import { useLoad } from "../../ui/hooks";
import { Done } from "./Done";
import { Facts } from "./Facts";

/** A change that waits for the user's word. */
export interface Proposal {
  verb: string;
  subject: string;
  change: Change;
}

export type Propose = (proposal: Proposal) => void;

const CONSEQUENCES: Partial<Record<Change["action"], string>> = {
  remove: "Every installed version is deleted, with its sign-ins. Its data folder stays.",
  disable: "New chats go without it. Its versions and data stay.",
  distrust: "What this publisher signs is no longer trusted for that alone. Open chats keep what they have.",
};

/** Shows what the agent would do, and has it do exactly that. */
export function Review({ verb, subject, change, onClose }: Proposal & { onClose(): void }) {
  const [trust, setTrust] = useState(false);
  const [inheritData, setInheritData] = useState(false);
  const [turnOn, setTurnOn] = useState(true);
  const [warnings, setWarnings] = useState<string[]>([]);
  const wanted = change.action === "install" ? { ...change, trust, inheritData } : change;
  const key = JSON.stringify(wanted);
  const loading = useLoad(async () => ({ key, plan: await call("_agent/plugins/plan", wanted) }), [key]);
  const plan = loading.value?.plan;
  const isCurrent = loading.value?.key === key;

  async function agree() {
    if (!plan || !isCurrent) return;
    try {
      const reply = await call("_agent/plugins/apply", { ...wanted, digest: plan.digest, turnOn });
      if (reply.warnings.length) setWarnings(reply.warnings);
      else onClose();
    } catch (error) {
      loading.reload();
      throw error;
    }
  }

  if (warnings.length) {
    return (
      <Dialog title="Done, but…" onClose={onClose}>
        <Done warnings={warnings} onClose={onClose} />
      </Dialog>
    );
  }
  const consequence = CONSEQUENCES[change.action];
  return (
    <FormDialog
      title={`${verb} ${subject}?`}
      verb={verb}
      wide
      danger={change.action === "remove" || trust}
      disabled={!isCurrent}
      onSubmit={agree}
      onClose={onClose}
    >
      {consequence && <p>{consequence}</p>}
      <Loaded from={loading}>{({ plan }) => <PlanFacts plan={plan} />}</Loaded>
      {!!plan?.extensions?.length && <Choice text="Give its tools to new chats" on={turnOn} onChange={setTurnOn} />}
      {(plan?.withholdsData || inheritData) && (
        <Choice
          text="Give it the earlier plugin's folder, sign-ins and approvals"
          on={inheritData}
          onChange={setInheritData}
        />
      )}
      {(plan?.canTrust || (loading.error && change.action === "install")) && (
        <Choice
          text="Trust this file: it runs unconfined, and can do all that you can"
          on={trust}
          onChange={setTrust}
        />
      )}
    </FormDialog>
  );
}

function PlanFacts({ plan: { facts, changes } }: { plan: Plan }) {
  return (
    <>
      {changes.length > 0 && (
        <section class="caution changes" aria-label="What changes">
          <b>What changes</b>
          <ul>
            {changes.map((change) => (
              <li key={change}>{revealed(change)}</li>
            ))}
          </ul>
        </section>
      )}
      <Facts facts={facts} />
    </>
  );
}

function Choice({ text, on, onChange }: { text: string; on: boolean; onChange(on: boolean): void }) {
  return (
    <label class="row">
      <input type="checkbox" checked={on} onChange={(event) => onChange(event.currentTarget.checked)} /> {text}
    </label>
  );
}
