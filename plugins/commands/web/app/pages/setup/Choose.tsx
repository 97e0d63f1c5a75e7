import { ChevronRight } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Provider } from "../../protocol/setup";
import { info } from "../../state/agent";
import { about, useSetupFromElsewhere } from "./providers";

const WELL_KNOWN = ["anthropic", "google", "ollama", "openai", "openrouter"];

/** What is in use or ready comes first, then what most people look for. */
function rank(provider: Provider) {
  const merits = [
    provider.id === info.value.provider,
    provider.isSetUp,
    provider.firstRun,
    WELL_KNOWN.includes(provider.id),
  ];
  return [...merits, provider.keys.some((key) => key.secret), true].findIndex(Boolean);
}

export function Choose({ providers, onChoose }: { providers: Provider[]; onChoose(id: string): void }) {
  const [words, setWords] = useState("");
  useSetupFromElsewhere();
  const found = providers
    .filter(({ id, name }) => `${id} ${name}`.toLowerCase().includes(words.trim().toLowerCase()))
    .sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
  return (
    <>
      <input
        type="search"
        aria-label="Search providers"
        placeholder="Search providers"
        onInput={(event) => setWords(event.currentTarget.value)}
      />
      <div class="list providers">
        {found.map((provider) => (
          <button key={provider.id} type="button" onClick={() => onChoose(provider.id)}>
            <span class="grow">
              <b>{provider.name}</b> <small>{about(provider)}</small>
            </span>
            {provider.isSetUp && <span class="badge">Ready</span>}
            <ChevronRight />
          </button>
        ))}
        {!found.length && <p class="hint">No provider has this name.</p>}
      </div>
    </>
  );
}
