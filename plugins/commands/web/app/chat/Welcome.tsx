import { info } from "../state/agent";
import type { Chat } from "../state/chat";
import { logo } from "../state/theme";
import { baseName } from "../ui/format";
import { focusBox } from "./dialog";

const IDEAS = ["Tell me what is in this folder", "Find what changed here this week", "Suggest how to tidy this folder"];

export function Welcome({ chat }: { chat: Chat }) {
  const ideas = chat.draft.choices?.recipe ? (chat.about.value.activities ?? []) : IDEAS;
  function suggest(text: string) {
    chat.draft.text = text;
    focusBox();
  }
  return (
    <div class="hero welcome">
      <img src={logo.value} alt="" />
      <h2>{chat.draft.choices?.title ?? "What shall we work on?"}</h2>
      <p>
        {info.value.displayName} works with the files in <b>{baseName(chat.cwd)}</b>. You can choose another folder at
        the top.
      </p>
      <div class="row wrap" style={{ visibility: chat.draft.text ? "hidden" : undefined }}>
        {ideas.map((text) => (
          <button key={text} type="button" class="chip" onClick={() => suggest(text)}>
            {text}
          </button>
        ))}
      </div>
    </div>
  );
}
