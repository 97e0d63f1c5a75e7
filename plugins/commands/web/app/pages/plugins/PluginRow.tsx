import type { Bundle, Plugin } from "../../protocol/extensions";
import { Problem } from "../../ui/controls";
import { label } from "../../ui/format";
import { Facts } from "./Facts";
import type { Proposal, Propose } from "./Review";

function standing({ problem, disabled, trusted }: Plugin, isInUse: boolean) {
  if (disabled) return "Disabled";
  if (problem || !isInUse) return "Cannot run";
  return trusted ? "Trusted" : "Isolated";
}

const removal = (name: string): Proposal => ({ verb: "Remove", subject: name, change: { action: "remove", name } });

/** Each with the text of its button. */
function proposalsFor({ name, source, disabled, kept }: Plugin) {
  const all: [string, Proposal][] = [];
  if (!kept) return all;
  if (kept.canRollBack)
    all.push(["Roll back", { verb: "Roll back", subject: name, change: { action: "rollback", name } }]);
  for (const { version, hash } of kept.others) {
    const change = { action: "rollback", name, to: hash } as const;
    all.push([`Use ${version}`, { verb: "Use", subject: `${name} ${version}`, change }]);
  }
  if (source === "installed") {
    const action = disabled ? "enable" : "disable";
    all.push([label(action), { verb: label(action), subject: name, change: { action, name } }]);
  }
  all.push(["Remove", removal(name)]);
  return all;
}

export function PluginRow({ plugin, isInUse, propose }: { plugin: Plugin; isInUse: boolean; propose: Propose }) {
  const { name, version, description, source, problem, facts } = plugin;
  const badge = standing(plugin, isInUse);
  const proposals = proposalsFor(plugin);
  return (
    <details class="fold plugin">
      <summary>
        <span class="grow">
          <b>{name}</b> <span class="hint">{version}</span> <small>{description}</small>
        </span>
        <span class="badge" data-standing={badge}>
          {badge}
        </span>
      </summary>
      <div class="stack">
        <Problem text={problem} />
        <Facts facts={[["Source", label(source)], ...facts]} />
        {proposals.length > 0 && (
          <div class="row wrap">
            {proposals.map(([text, proposal], place) => (
              <button key={place} type="button" onClick={() => propose(proposal)}>
                {text}
              </button>
            ))}
          </div>
        )}
      </div>
    </details>
  );
}

export function BundleRow({ bundle: { name, version, facts }, propose }: { bundle: Bundle; propose: Propose }) {
  return (
    <details class="fold plugin">
      <summary>
        <span class="grow">
          <b>{name}</b> <span class="hint">{version}</span>
        </span>
        <span class="badge">Bundle</span>
      </summary>
      <div class="stack">
        <Facts facts={facts} />
        <div class="row">
          <button type="button" onClick={() => propose(removal(name))}>
            Remove
          </button>
        </div>
      </div>
    </details>
  );
}
