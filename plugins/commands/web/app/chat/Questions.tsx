import type { PermissionOption, RequestPermissionRequest } from "@agentclientprotocol/sdk";
import { ShieldQuestionMark } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Id, meta } from "../protocol/methods";
import type { Chat } from "../state/chat";
import { merge } from "../state/history";
import { steer } from "../state/sending";
import { Field, Problem } from "../ui/controls";
import { revealed } from "../ui/format";
import { useAction } from "../ui/hooks";
import { focusBox } from "./dialog";
import { Elicitation } from "./Elicitation";
import { Intent, Title } from "./ToolCall";

/** One at a time, and never given the focus, so that a key meant for the message box approves nothing. */
export function Questions({ chat }: { chat: Chat }) {
  const [question] = chat.questions.value;
  if (!question) return null;
  const { id, method, params } = question;
  if (method === "session/request_permission") return <Approval key={id} chat={chat} id={id} request={params} />;
  return <Elicitation key={id} request={params} onAnswer={(answer) => chat.answer(id, answer)} />;
}

function Approval({ chat, id, request }: { chat: Chat; id: Id; request: RequestPermissionRequest }) {
  const [isExplaining, setExplaining] = useState(false);
  const tool = merge(chat.view.history.tool(request.toolCall.toolCallId), request.toolCall);
  const isPlan = tool.kind === "switch_mode";
  const { reason } = meta(request);
  const lasting = request.options.filter(({ kind }) => kind === "allow_always");

  function answer(optionId: string) {
    chat.answer(id, { outcome: { outcome: "selected", optionId } });
    focusBox();
  }

  const button = ({ optionId, name, kind }: PermissionOption, place: number) => (
    <button
      key={optionId}
      type="button"
      class={kind === "allow_once" && place === 0 ? "primary" : ""}
      onClick={() => answer(optionId)}
    >
      {revealed(name)}
    </button>
  );

  return (
    <section class="question stack" aria-label="Approval">
      <h2 class="row">
        <ShieldQuestionMark /> {isPlan ? tool.title : "Allow this?"}
      </h2>
      {!isPlan && (
        <p>
          <Title tool={tool} />
          {reason && <small>{revealed(reason)}</small>}
        </p>
      )}
      <Intent tool={tool} />
      <div class="row wrap">
        {request.options.filter((option) => !lasting.includes(option)).map(button)}
        {!isPlan && chat.running.value && (
          <button type="button" aria-expanded={isExplaining} onClick={() => setExplaining(!isExplaining)}>
            Deny, and say why
          </button>
        )}
      </div>
      {isExplaining && <Why chat={chat} onTold={() => answer("reject_once")} />}
      {lasting.length > 0 && <div class="row wrap lasting">{lasting.map(button)}</div>}
    </section>
  );
}

/** The reason reaches the model as a message of the user's, right after the refusal. */
function Why({ chat, onTold }: { chat: Chat; onTold(): void }) {
  const action = useAction();
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => input.current?.focus(), []);
  async function tell(form: FormData) {
    await steer(chat, [{ type: "text", text: String(form.get("why")) }]);
    onTold();
  }
  return (
    <form class="stack" onSubmit={action.onSubmit(tell)}>
      <Field label="What should it do instead?">
        {(control) => (
          <div class="row">
            <input {...control} ref={input} class="grow" name="why" required />
            <button type="submit">Deny and send</button>
          </div>
        )}
      </Field>
      <Problem text={action.error} />
    </form>
  );
}
