import { Fragment } from "preact";
import type { Fact } from "../../protocol/extensions";
import { revealed } from "../../ui/format";

export function Facts({ facts }: { facts: Fact[] }) {
  if (!facts.length) return null;
  return (
    <dl>
      {facts.map(([label, text], place) => (
        <Fragment key={place}>
          <dt>{label}</dt>
          <dd>{revealed(text)}</dd>
        </Fragment>
      ))}
    </dl>
  );
}
