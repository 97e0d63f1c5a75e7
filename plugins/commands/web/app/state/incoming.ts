// Where each message from the agent goes.
import type { Incoming, Topic } from "../protocol/methods";
import { refreshInfo } from "./agent";
import { revisions } from "./changes";
import { followed } from "./chat";
import { refreshSessions, refreshUnsent } from "./sessions";
import { setupWarning, signInPrompt } from "./signIn";

export function receive(message: Incoming) {
  switch (message.method) {
    case "_agent/changed":
      return takeUp(message.params.topic);
    case "$/cancel_request":
      for (const chat of followed) chat.dropQuestion(message.params.requestId);
      return;
    case "_agent/sign_in":
      signInPrompt.value = message.params;
      return;
    case "_agent/sign_in/ended":
      if (signInPrompt.value?.sessionId === message.params.sessionId) signInPrompt.value = undefined;
      return;
    case "_agent/warning":
      setupWarning.value = message.params.text;
      return;
  }
  for (const chat of followed) {
    if (chat.id === message.params.sessionId) chat.receive(message);
  }
}

function takeUp(topic: Topic) {
  revisions[topic].value++;
  if (topic === "chats") refreshSessions();
  if (topic === "drafts") refreshUnsent();
  if (topic === "settings") refreshInfo().catch(console.warn);
}
