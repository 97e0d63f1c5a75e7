// Which dialog is open over the schedules. It is part of the address, so that Back and a reload return to it.
import { go, route } from "../../state/route";

const inFolder = () => ({ cwd: route.value.more.cwd ?? "" });

export function openDialog(show: "new" | "edit" | "runs", id = "") {
  go("schedules", id, "pushState", { ...inFolder(), show });
}

export function closeDialog() {
  // The user may have gone elsewhere while a form was being saved.
  if (route.value.page === "schedules") go("schedules", "", "replaceState", inFolder());
}
