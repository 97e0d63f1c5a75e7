import { useState } from "preact/hooks";
import type { ListedRule } from "../../protocol/setup";
import { call } from "../../state/agent";
import { revisions } from "../../state/changes";
import { folder } from "../../state/sessions";
import { Loaded } from "../../ui/controls";
import { FormDialog } from "../../ui/Dialog";
import { revealed, shortPath } from "../../ui/format";
import { useLoad } from "../../ui/hooks";
import { EFFECTS, NewRule } from "./NewRule";

function heading({ list, project, isOwn, file }: ListedRule) {
  if (list === "deny") return `Set by policy, in ${shortPath(file)}`;
  if (project) return `Only in ${shortPath(project)}`;
  return isOwn ? "Everywhere" : `From ${shortPath(file)}, which is only read`;
}

export function Rules() {
  const cwd = folder.value;
  const loading = useLoad(() => call("_agent/rules", { cwd }), [cwd, revisions.rules.value, revisions.settings.value]);
  const [isAdding, setIsAdding] = useState(false);
  const [removed, setRemoved] = useState<ListedRule>();
  const project = loading.value?.project;
  return (
    <section class="card stack" aria-labelledby="rules">
      <div class="row">
        <h2 class="grow" id="rules" tabIndex={-1}>
          Rules
        </h2>
        <button type="button" disabled={!project} onClick={() => setIsAdding(true)}>
          Add a rule
        </button>
      </div>
      <p class="hint">The strictest rule wins. A change holds from the next call on, in open chats too.</p>
      <Loaded from={loading}>
        {({ rules, builtIn }) => (
          <>
            {[...new Set(rules.map(heading))].map((title) => (
              <Group
                key={title}
                title={title}
                rules={rules.filter((it) => heading(it) === title)}
                onRemove={setRemoved}
              />
            ))}
            {!rules.length && <p class="hint">You have no rules.</p>}
            <BuiltIn rules={builtIn} />
          </>
        )}
      </Loaded>
      {isAdding && project && <NewRule project={project} onClose={() => setIsAdding(false)} />}
      {removed && <Removal rule={removed} onClose={() => setRemoved(undefined)} />}
    </section>
  );
}

function Group({ title, rules, onRemove }: { title: string; rules: ListedRule[]; onRemove(rule: ListedRule): void }) {
  return (
    <section class="entry stack" aria-label={title}>
      <h3>{title}</h3>
      {rules.map((it) => (
        <div key={`${it.list} ${it.rule}`} class="row">
          <div class="grow">
            <code>{revealed(it.rule)}</code>
            <small>{EFFECTS[it.list]}</small>
          </div>
          {it.isOwn && (
            <button type="button" class="quiet" aria-label={`Remove ${it.rule}`} onClick={() => onRemove(it)}>
              Remove
            </button>
          )}
        </div>
      ))}
    </section>
  );
}

function BuiltIn({ rules }: { rules: string[] }) {
  return (
    <details class="entry">
      <summary>Built in: these ask in every mode</summary>
      <div class="stack">
        {rules.map((rule) => (
          <code key={rule}>{rule}</code>
        ))}
      </div>
    </details>
  );
}

function Removal({ rule: { list, rule, project }, onClose }: { rule: ListedRule; onClose(): void }) {
  async function remove() {
    await call("_agent/rules/remove", { list, rule, project });
    onClose();
    // The button that had the focus goes with its row.
    requestAnimationFrame(() => document.getElementById("rules")?.focus());
  }
  return (
    <FormDialog title="Remove this rule?" verb="Remove" danger onSubmit={remove} onClose={onClose}>
      <p>
        {EFFECTS[list]}: <code>{revealed(rule)}</code>
      </p>
    </FormDialog>
  );
}
