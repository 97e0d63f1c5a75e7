import type { RequestPermissionRequest } from "@agentclientprotocol/sdk";
import { ShieldQuestionMark } from "lucide-preact";
import { type Id, meta } from "../protocol/methods";
import type { Chat } from "../state/chat";
import { merge } from "../state/history";
import { revealed } from "../ui/format";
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
  const tool = merge(chat.history.tool(request.toolCall.toolCallId), request.toolCall);
  const { reason } = meta(request);
  return (
    <section class="question stack" aria-label="Approval">
      <h2 class="row">
        <ShieldQuestionMark /> Allow this?
      </h2>
      <p>
        <Title tool={tool} />
        {reason && <small>{revealed(reason)}</small>}
      </p>
      <Intent tool={tool} />
      <div class="row wrap">
        {request.options.map(({ optionId, name, kind }) => (
          <button
            key={optionId}
            type="button"
            class={kind === "allow_once" ? "primary" : ""}
            onClick={(event) => {
              // The second half of a double click would answer the next question unseen.
              if (event.detail > 1) return;
              chat.answer(id, { outcome: { outcome: "selected", optionId } });
              document.querySelector("textarea")?.focus();
            }}
          >
            {revealed(name)}
          </button>
        ))}
      </div>
    </section>
  );
}
