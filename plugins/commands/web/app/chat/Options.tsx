// The switches of one chat: its mode, its model and its extensions.
import type { SessionConfigSelectOption } from "@agentclientprotocol/sdk";
import { Blocks, Cpu, ShieldCheck } from "lucide-preact";
import type { Chat } from "../state/chat";
import { FormDialog } from "../ui/Dialog";
import { closeDialog, openDialog } from "./dialog";
import { ModelDialog } from "./ModelDialog";

function option(chat: Chat, id: string) {
  const found = chat.options.value.find((option) => option.id === id);
  if (found?.type !== "select") return { value: "", name: "", choices: [] };
  const choices = found.options.flatMap<SessionConfigSelectOption>((it) => ("group" in it ? it.options : it));
  const value = found.currentValue;
  return { value, name: choices.find((choice) => choice.value === value)?.name ?? value, choices };
}

export function Options({ chat }: { chat: Chat }) {
  if (!chat.options.value.length) return <div class="grow" />;
  const [mode, model] = [option(chat, "mode").name, option(chat, "model").name];
  const disabled = chat.running.value;
  return (
    <div class="row grow options">
      <button type="button" class="quiet" aria-label={`Mode: ${mode}`} onClick={() => openDialog("mode")}>
        <ShieldCheck /> <span>{mode}</span>
      </button>
      <button
        type="button"
        class="quiet model"
        aria-label={`Model: ${model}`}
        title={model}
        disabled={disabled}
        onClick={() => openDialog("model")}
      >
        <Cpu /> <span class="clip">{model}</span>
      </button>
      <button
        type="button"
        class="quiet"
        aria-label="Extensions"
        disabled={disabled || !!chat.failure.value}
        onClick={() => openDialog("extensions")}
      >
        <Blocks /> <span class="wide-only">Extensions</span>
      </button>
    </div>
  );
}

export function Mode({ chat }: { chat: Chat }) {
  const mode = option(chat, "mode");
  const submit = (form: FormData) => chat.setMode(String(form.get("mode"))).then(closeDialog);
  return (
    <FormDialog title="How much may it do without asking?" verb="Use this mode" onSubmit={submit} onClose={closeDialog}>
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

export function Model({ chat }: { chat: Chat }) {
  const model = option(chat, "model");
  return (
    <ModelDialog
      provider={option(chat, "provider").value}
      model={model.value}
      models={model.choices.map((choice) => choice.value)}
      onChoose={(provider, name) => chat.setModel(provider, name)}
      onClose={closeDialog}
    />
  );
}
