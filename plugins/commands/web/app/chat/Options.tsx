// The switches of one chat: its mode, its model and its extensions.
import type { SessionConfigSelectOption } from "@agentclientprotocol/sdk";
import { Blocks, Cpu, ShieldCheck } from "lucide-preact";
import { useState } from "preact/hooks";
import { ExtensionList } from "../pages/Extensions";
import type { Chat } from "../state/chat";
import { Dialog, FormDialog } from "../ui/Dialog";
import { ModelDialog } from "./ModelDialog";

interface Props {
  chat: Chat;
  onClose(): void;
}

function option(chat: Chat, id: string) {
  const found = chat.options.value.find((option) => option.id === id);
  if (found?.type !== "select") return { value: "", name: "", choices: [] };
  const choices = found.options.flatMap<SessionConfigSelectOption>((it) => ("group" in it ? it.options : it));
  const value = found.currentValue;
  return { value, name: choices.find((choice) => choice.value === value)?.name ?? value, choices };
}

export function Options({ chat }: { chat: Chat }) {
  const [dialog, setDialog] = useState<"mode" | "model" | "extensions">();
  const onClose = () => setDialog(undefined);
  const [mode, model] = [option(chat, "mode").name, option(chat, "model").name];
  const disabled = chat.running.value;
  return (
    <div class="row grow options">
      <button type="button" class="quiet" aria-label={`Mode: ${mode}`} onClick={() => setDialog("mode")}>
        <ShieldCheck /> <span class="clip">{mode}</span>
      </button>
      <button
        type="button"
        class="quiet"
        aria-label={`Model: ${model}`}
        disabled={disabled}
        onClick={() => setDialog("model")}
      >
        <Cpu /> <span class="clip">{model}</span>
      </button>
      <button type="button" class="quiet" disabled={disabled} onClick={() => setDialog("extensions")}>
        <Blocks /> <span class="clip">Extensions</span>
      </button>
      {dialog === "mode" && <Mode chat={chat} onClose={onClose} />}
      {dialog === "model" && <Model chat={chat} onClose={onClose} />}
      {dialog === "extensions" && (
        <Dialog title="Extensions" wide onClose={onClose}>
          <ExtensionList sessionId={chat.id} />
        </Dialog>
      )}
    </div>
  );
}

function Mode({ chat, onClose }: Props) {
  const mode = option(chat, "mode");
  const submit = (form: FormData) => chat.setOption("mode", String(form.get("mode"))).then(onClose);
  return (
    <FormDialog title="How much may it do without asking?" verb="Use this mode" onSubmit={submit} onClose={onClose}>
      <div class="list" role="radiogroup" aria-label="Mode">
        {mode.choices.map(({ value, name, description }) => (
          <label key={value} class="row">
            <input type="radio" name="mode" value={value} defaultChecked={value === mode.value} />
            <span>
              <b>{name}</b> <small>{description}</small>
            </span>
          </label>
        ))}
      </div>
    </FormDialog>
  );
}

function Model({ chat, onClose }: Props) {
  const [provider, model] = [option(chat, "provider").value, option(chat, "model")];
  const choose = (chosen: string, name: string) =>
    chosen === provider ? chat.setOption("model", name) : chat.setOption("provider", chosen, name);
  const models = model.choices.map((choice) => choice.value);
  return <ModelDialog provider={provider} model={model.value} models={models} onChoose={choose} onClose={onClose} />;
}
