import { useRef } from "preact/hooks";
import type { Hit } from "../../protocol/extensions";
import { call } from "../../state/agent";
import { revisions } from "../../state/changes";
import { go, route } from "../../state/route";
import { Loaded, Problem } from "../../ui/controls";
import { useLoad } from "../../ui/hooks";
import type { Propose } from "./Review";

export function Search({ propose }: { propose: Propose }) {
  const words = route.value.more.words ?? "";
  const refresh = useRef(false);
  const found = useLoad(() => {
    const request = { words, refresh: refresh.current };
    refresh.current = false;
    return call("_agent/plugins/search", request);
  }, [words, revisions.plugins.value]);

  function fetchAgain() {
    refresh.current = true;
    found.reload();
  }

  return (
    <section class="stack" aria-label="Search">
      <div class="row">
        <input
          type="search"
          class="grow"
          aria-label="Search the indexes"
          placeholder="Search the indexes"
          value={words}
          onInput={(event) => go("plugins", "find", "replaceState", { words: event.currentTarget.value })}
        />
        <button type="button" onClick={fetchAgain}>
          Refresh
        </button>
      </div>
      <Loaded from={found}>
        {({ hits, total, problems }) => (
          <>
            <Problem text={problems.join("\n")} />
            {hits.length > 0 && (
              <div class="list">
                {hits.map((hit) => (
                  <HitRow key={hit.place} hit={hit} propose={propose} />
                ))}
              </div>
            )}
            {total === 0 && <p class="hint">Nothing was found.</p>}
            {total > hits.length && (
              <p class="hint">There are {total - hits.length} more. Add a word to narrow them down.</p>
            )}
          </>
        )}
      </Loaded>
    </section>
  );
}

function HitRow({ hit, propose }: { hit: Hit; propose: Propose }) {
  const { name, version, description, index, place, bundle, runsHere, installed } = hit;
  const remarks = [`From ${index}`, bundle && "a bundle", !runsHere && "not for this platform"];
  if (installed && installed !== version) remarks.push(`you have ${installed}`);
  return (
    <div class="row">
      <span class="grow">
        <b>{name}</b> <span class="hint">{version}</span> <small>{description}</small>
        <small>{remarks.filter(Boolean).join(" · ")}</small>
      </span>
      {installed === version && <span class="badge">Installed</span>}
      <button
        type="button"
        aria-label={`${installed === version ? "Reinstall" : "Install"} ${name}`}
        onClick={() => propose({ verb: "Install", subject: name, change: { action: "install", place } })}
      >
        {installed === version ? "Reinstall" : "Install"}
      </button>
    </div>
  );
}
