import { useMemo } from "preact/hooks";
import { Stretches } from "./Stretches";

/** A file's change, from the whole of its two texts. */
export function Diff({ path, before, after }: { path: string; before: string; after: string }) {
  return <Stretches path={path} stretches={useMemo(() => [{ before, after, line: 1 }], [before, after])} />;
}
