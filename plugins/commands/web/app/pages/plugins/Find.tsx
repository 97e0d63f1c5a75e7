import { call } from "../../state/agent";
import { revisions } from "../../state/changes";
import { href } from "../../state/route";
import { Field, Loaded } from "../../ui/controls";
import { baseName } from "../../ui/format";
import { useAction, useLoad } from "../../ui/hooks";
import { Page } from "../../ui/Page";
import { Indexes } from "./Indexes";
import type { Propose } from "./Review";
import { Search } from "./Search";
import { Section } from "./Section";

export function Find({ propose }: { propose: Propose }) {
  const list = useLoad(() => call("_agent/plugins/indexes", {}), [revisions.plugins.value]);
  const action = useAction();
  const back = (
    <a class="button" href={href("plugins")}>
      Your plugins
    </a>
  );

  async function review(form: FormData) {
    const change = { action: "install", place: String(form.get("place")), key: String(form.get("key")) } as const;
    propose({ verb: "Install", subject: baseName(change.place), change });
  }

  return (
    <Page
      title="Find plugins"
      tools={back}
      intro="Nothing is installed until you have seen who signed it and what it asks for."
    >
      <Loaded from={list}>
        {({ indexes }) => (
          <>
            {indexes.length > 0 && <Search propose={propose} />}
            <Indexes indexes={indexes} />
          </>
        )}
      </Loaded>
      <Section title="From a file or an address">
        <form class="stack" onSubmit={action.onSubmit(review)}>
          <Field
            label="File or address"
            hint="A library, whose signature lies beside it. NAME@VERSION takes that version from an index."
          >
            {(control) => <input {...control} name="place" required autocomplete="off" spellcheck={false} />}
          </Field>
          <Field
            label="Signer's key file"
            hint="Optional: a .pub file. Only what that key has signed is then installed."
          >
            {(control) => <input {...control} name="key" autocomplete="off" spellcheck={false} />}
          </Field>
          <div class="row">
            <button type="submit">Review</button>
          </div>
        </form>
      </Section>
    </Page>
  );
}
