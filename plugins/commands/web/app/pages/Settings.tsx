import { info } from "../state/agent";
import { href } from "../state/route";
import { appearance, setAppearance } from "../state/theme";
import { OutsideLink } from "../ui/controls";
import { label } from "../ui/format";
import { Page } from "../ui/Page";
import { DefaultMode } from "./settings/DefaultMode";
import { Providers } from "./settings/Providers";
import { Rules } from "./settings/Rules";

export function SettingsPage() {
  const { displayName, version, provider, model, links } = info.value;
  const command = navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl";
  return (
    <Page title="Settings">
      <section class="card row">
        <div class="grow">
          <h2>Model for new chats</h2>
          <p class="hint">
            {model ?? "The usual model"}, from {provider}
          </p>
        </div>
        <a class="button" href={href("setup")}>
          Change
        </a>
      </section>
      <DefaultMode />
      <Providers />
      <Rules />
      <section class="card row">
        <h2 class="grow" id="appearance">
          Appearance
        </h2>
        <select
          aria-labelledby="appearance"
          value={appearance.value}
          onChange={(event) => setAppearance(event.currentTarget.value)}
        >
          <option value="system">Like the system</option>
          <option value="light">Light</option>
          <option value="dark">Dark</option>
        </select>
      </section>
      <section class="card stack">
        <h2>Keyboard</h2>
        <dl class="keys">
          <dt>Enter</dt>
          <dd>Send the message</dd>
          <dt>Shift + Enter</dt>
          <dd>Start a new line</dd>
          <dt>Enter, during a turn</dt>
          <dd>Steer it</dd>
          <dt>Alt + Enter, during a turn</dt>
          <dd>Send after the answer</dd>
          <dt>@</dt>
          <dd>Name a file</dd>
          <dt>/</dt>
          <dd>Commands</dd>
          <dt>Esc</dt>
          <dd>Stop the reply, from the message box</dd>
          <dt>{command} + K</dt>
          <dd>Search chats</dd>
          <dt>{command} + Shift + O</dt>
          <dd>Start a new chat</dd>
        </dl>
      </section>
      <section class="card stack">
        <h2>
          {displayName} {version}
        </h2>
        <div class="row wrap links">
          {Object.entries(links).map(([name, address]) => (
            <OutsideLink key={name} to={address}>
              {label(name)}
            </OutsideLink>
          ))}
          <OutsideLink to={`${location.origin}/licences.txt`}>Open-source licences</OutsideLink>
        </div>
      </section>
    </Page>
  );
}
