// The folder that Recipes and Schedules work in. It is part of their address.
import { useLayoutEffect } from "preact/hooks";
import { go, route } from "../../state/route";
import { folder } from "../../state/sessions";

function putInAddress(cwd: string) {
  const { page, id, more } = route.value;
  go(page, id, "replaceState", { ...more, cwd });
}

/** An address that names none gets the tab's, so that it means the same when the user comes back to it. */
export function useFolder() {
  const named = route.value.more.cwd;
  useLayoutEffect(() => {
    if (!named && folder.value) putInAddress(folder.value);
  }, [route.value]);
  return named || folder.value;
}

export function chooseFolder(cwd: string) {
  folder.value = cwd;
  putInAddress(cwd);
}
