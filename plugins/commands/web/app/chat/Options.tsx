// The switches of one chat: its mode, its model and its extensions.
import type { SessionConfigSelectOption } from "@agentclientprotocol/sdk";
import { Blocks, Cpu, ShieldCheck } from "lucide-preact";
import { useState } from "preact/hooks";
import { ExtensionList } from "../pages/Extensions";
import { call } from "../state/agent";
import type { Chat } from "../state/chat";
import { href } from "../state/route";
import { Field, Problem } from "../ui/controls";
import { Dialog, FormDialog } from "../ui/Dialog";
import { useLoad } from "../ui/hooks";
import { ModelField } from "../ui/ModelField";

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
  const [providers, models] = [option(chat, "provider"), option(chat, "model")];
  const [provider, setProvider] = useState(providers.value);
  const isSame = provider === providers.value;
  const others = useLoad(
    async () =>
      isSame ? undefined : { provider, ...(await call("_agent/providers/models", { provider, values: {} })) },
    [provider],
  );

  async function submit(form: FormData) {
    const model = String(form.get("model")).trim();
    await (isSame ? chat.setOption("model", model) : chat.setOption("provider", provider, model));
    onClose();
  }

  const listed = others.value?.provider === provider ? others.value.models : [];
  return (
    <FormDialog title="The model for this chat" verb="Use this model" onSubmit={submit} onClose={onClose}>
      <Field label="Provider">
        {(control) => (
          <select {...control} value={provider} onChange={(event) => setProvider(event.currentTarget.value)}>
            {providers.choices.map(({ value, name }) => (
              <option key={value} value={value}>
                {name}
              </option>
            ))}
          </select>
        )}
      </Field>
      <Problem text={others.error} />
      {isSame ? (
        <ModelField models={models.choices.map((choice) => choice.value)} first={models.value} />
      ) : (
        <ModelField key={`${provider} ${listed.length}`} models={listed} first="" />
      )}
      <a href={href("setup")}>Set up another provider, or change the default</a>
    </FormDialog>
  );
}
