import { Fragment } from "preact";
import { call, info } from "../state/agent";
import { Loaded, Problem } from "../ui/controls";
import { label } from "../ui/format";
import { useLoad } from "../ui/hooks";
import { Page } from "../ui/Page";

export function PluginsPage() {
  const list = useLoad(() => call("_agent/plugins", {}));
  return (
    <Page
      title="Plugins"
      intro={`The parts that ${info.value.displayName} is made of. Open one to see who signed it and what it asks for. A trusted plugin can do all that you can; an isolated one is held to what it asks.`}
    >
      <Loaded from={list}>
        {({ plugins, problems }) => (
          <>
            <Problem text={problems.join("\n")} />
            <div class="list">
              {plugins.map(({ name, version, description, source, trusted, facts }) => (
                <details key={name} class="fold">
                  <summary>
                    <span class="grow">
                      <b>{name}</b> <span class="hint">{version}</span> <small>{description}</small>
                    </span>
                    <span class="hint">{label(source)}</span>
                    <span class="badge">{trusted ? "Trusted" : "Isolated"}</span>
                  </summary>
                  <dl>
                    {facts.map(([name, text], place) => (
                      <Fragment key={place}>
                        <dt>{label(name)}</dt>
                        <dd>{text}</dd>
                      </Fragment>
                    ))}
                  </dl>
                </details>
              ))}
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
