import type { Chat } from "../state/chat";

/** The messages that were sent during the turn, until the model gets them. */
export function Waiting({ chat, onTakeBack }: { chat: Chat; onTakeBack(): void }) {
  const messages = chat.waiting.value;
  if (!messages.length) return null;
  return (
    <div class="waiting row">
      <ul class="grow" aria-label="Waiting messages">
        {messages.map(({ text, followUp }, place) => (
          <li key={place} class="clip">
            <small>{followUp ? "After the answer:" : "At the next step:"}</small> {text || "Attachments"}
          </li>
        ))}
      </ul>
      <button type="button" class="quiet" onClick={onTakeBack}>
        Take back
      </button>
    </div>
  );
}
