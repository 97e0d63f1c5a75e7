import { useEffect, useState } from "preact/hooks";
import { revisions } from "../../state/changes";

/** Changes when recipes' files may have: the agent watches only the settings, and editors are in other windows. */
export function useFilesRevision() {
  const [returns, setReturns] = useState(0);
  useEffect(() => {
    const count = () => setReturns((returns) => returns + 1);
    addEventListener("focus", count);
    return () => removeEventListener("focus", count);
  }, []);
  return returns + revisions.settings.value;
}
