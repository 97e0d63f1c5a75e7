// The slash commands that the app carries out itself. The agent says which one a line is.
import type { Chat } from "../state/chat";
import { go } from "../state/route";
import type { Typed } from "../state/sending";
import { searchWords } from "../state/sessions";
import { setAppearance, theme } from "../state/theme";
import { focusSearch } from "../ui/Page";
import { textOf } from "./Blocks";
import { openDialog, showChanges } from "./dialog";

export async function carryOut(chat: Chat, { command, rest }: Typed) {
  if (chat.isNew && ["diff", "rewind", "copy"].includes(command)) throw new Error("This chat has not begun yet.");
  if (chat.running.value && ["rewind", "model"].includes(command)) {
    throw new Error(`Stop the turn, or wait for its end, to use /${command}.`);
  }
  switch (command) {
    case "help":
    case "rewind":
    case "model":
      return openDialog(command);
    case "diff":
      return showChanges(true);
    case "new":
      return go("new");
    case "resume":
      searchWords.value = rest;
      return focusSearch();
    case "effort":
      // With the space, the box offers the levels.
      chat.draft.text = "/effort ";
      return;
    case "theme":
      return changeTheme(rest || (theme.value === "dark" ? "light" : "dark"));
    case "copy":
      return copyLastAnswer(chat);
  }
}

function changeTheme(name: string) {
  if (!["light", "dark", "system"].includes(name)) throw new Error("Use /theme light, dark or system.");
  setAppearance(name);
}

function copyLastAnswer(chat: Chat) {
  const last = chat.view.items.value.findLast((item) => item.type === "agent" && !item.takenBack?.chat);
  if (last?.type !== "agent") throw new Error("There is no answer to copy yet.");
  return navigator.clipboard.writeText(textOf(last.blocks));
}
