import { Search } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Plugins } from "../../protocol/extensions";
import { call, info } from "../../state/agent";
import { revisions } from "../../state/changes";
import { href } from "../../state/route";
import { Loaded, Problem } from "../../ui/controls";
import { useLoad } from "../../ui/hooks";
import { Page } from "../../ui/Page";
import { BundleRow, PluginRow } from "./PluginRow";
import type { Propose } from "./Review";
import { Section } from "./Section";
import { Updates } from "./Updates";

export function Installed({ propose }: { propose: Propose }) {
  const list = useLoad(() => call("_agent/plugins", {}), [revisions.plugins.value]);
  const find = (
    <a class="button" href={href("plugins", "find")}>
      <Search /> Find plugins
    </a>
  );
  return (
    <Page
      title="Plugins"
      tools={find}
      intro={`The parts that ${info.value.displayName} is made of. Open one to see who signed it and what it asks for. A trusted plugin can do all that you can; an isolated one is held to what it asks.`}
    >
      <Loaded from={list}>{(all) => <Sections all={all} propose={propose} />}</Loaded>
    </Page>
  );
}

function Sections({
  all: { plugins, unused, bundles, publishers, problems },
  propose,
}: {
  all: Plugins;
  propose: Propose;
}) {
  // Only the user's request contacts an index.
  const [checks, setChecks] = useState(0);
  const installed = [...plugins.filter(({ source }) => source === "installed"), ...unused];
  installed.sort((one, other) => one.name.localeCompare(other.name));
  const included = plugins.filter(({ source }) => source !== "installed");
  const check = (
    <button type="button" onClick={() => setChecks(checks + 1)}>
      Check for updates
    </button>
  );
  return (
    <>
      <Problem text={problems.join("\n")} />
      <Section title="Installed" tools={check}>
        {checks > 0 && <Updates key={checks} propose={propose} />}
        {installed.length + bundles.length === 0 ? (
          <p class="hint">You have installed none yet.</p>
        ) : (
          <div class="list">
            {installed.map((plugin) => (
              <PluginRow key={plugin.name} plugin={plugin} isInUse={plugins.includes(plugin)} propose={propose} />
            ))}
            {bundles.map((bundle) => (
              <BundleRow key={`bundle ${bundle.name}`} bundle={bundle} propose={propose} />
            ))}
          </div>
        )}
      </Section>
      {publishers.length > 0 && (
        <Section title="Trusted publishers">
          <div class="list">
            {publishers.map(({ name, key }) => (
              <div key={name} class="row">
                <span class="grow">
                  <b>{name}</b> <small>Key {key}</small>
                </span>
                <button
                  type="button"
                  aria-label={`Distrust ${name}`}
                  onClick={() => propose({ verb: "Distrust", subject: name, change: { action: "distrust", name } })}
                >
                  Distrust
                </button>
              </div>
            ))}
          </div>
        </Section>
      )}
      <Section title="Included">
        <div class="list">
          {included.map((plugin) => (
            <PluginRow key={plugin.name} plugin={plugin} isInUse propose={propose} />
          ))}
        </div>
      </Section>
    </>
  );
}
