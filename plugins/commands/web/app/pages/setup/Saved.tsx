import type { Provider, Stored } from "../../protocol/setup";
import { keyLabel } from "./providers";
import { Step } from "./Step";

interface Props {
  provider: Provider;
  stored: Stored;
  onDone(): void;
}

/** What the user would not expect of the values that have just been stored. */
export function Saved({ provider, stored, onDone }: Props) {
  return (
    <Step title="Saved" verb="Done" onSubmit={async () => onDone()}>
      <div class="stack" role="alert">
        {stored.overridden.map(({ name, by }) => (
          <p key={name} class="caution">
            The {keyLabel(provider, name)} that you chose is overridden by {by}. It counts once that is gone.
          </p>
        ))}
        {stored.notice && <p class="caution">Note: {stored.notice}.</p>}
      </div>
    </Step>
  );
}
