// A conversation as a list of items. An item that changes is replaced, so that the others need no redrawing.
import type * as acp from "@agentclientprotocol/sdk";
import { type Meta, meta, type SessionEvent } from "../protocol/methods";

const ENDINGS: Partial<Record<acp.StopReason, string>> = {
  cancelled: "Stopped.",
  max_tokens: "The reply was cut short at the model's limit. Ask it to go on.",
  max_turn_requests: "It has taken as many steps as it may at once. Ask it to go on.",
  refusal: "The model declined to answer.",
};

export interface Message {
  type: "user" | "agent" | "thought";
  messageId?: string | null;
  blocks: acp.ContentBlock[];
}

export interface Tool extends acp.ToolCallUpdate, Pick<Meta, "tool" | "command" | "app"> {
  type: "tool";
}

export interface Note {
  type: "notice" | "error";
  text: string;
}

export type Item = Message | Tool | Note;

export function merge(tool: Tool | undefined, update: acp.ToolCallUpdate): Tool {
  const given = Object.fromEntries(Object.entries(update).filter(([, value]) => value != null));
  return { ...tool, ...given, ...meta(update), toolCallId: update.toolCallId, type: "tool" };
}

export class History {
  /** What is withdrawn leaves a gap, so that an item's place is its key. */
  readonly items: (Item | undefined)[] = [];
  private readonly tools = new Map<string, number>();

  receive(event: SessionEvent) {
    if (event.method === "_agent/notice") this.addNote("notice", event.params.text);
    if (event.method === "_agent/retry") this.withdraw(event.params.messageId);
    if (event.method === "_agent/turn") {
      const { stopReason, error } = event.params;
      const ending = error ?? (stopReason && ENDINGS[stopReason]);
      if (ending) this.addNote(error ? "error" : "notice", ending);
    }
  }

  update(update: acp.SessionUpdate) {
    switch (update.sessionUpdate) {
      case "user_message_chunk":
        return this.addChunk("user", update);
      case "agent_message_chunk":
        return this.addChunk("agent", update);
      case "agent_thought_chunk":
        return this.addChunk("thought", update);
      case "tool_call":
        return this.addTool(update);
      case "tool_call_update":
        return this.updateTool(update);
    }
  }

  addChunk(type: Message["type"], { content, messageId }: acp.ContentChunk) {
    const last = this.items.at(-1);
    if (last?.type !== type || last.messageId !== messageId) {
      this.items.push({ type, messageId, blocks: [content] });
      return;
    }
    const end = last.blocks.at(-1);
    const blocks =
      type !== "user" && end?.type === "text" && content.type === "text"
        ? last.blocks.with(-1, { ...end, text: end.text + content.text })
        : [...last.blocks, content];
    this.items[this.items.length - 1] = { ...last, blocks };
  }

  tool(id: string) {
    return this.items[this.tools.get(id) ?? -1] as Tool | undefined;
  }

  /** Some models use an id again in a later turn, so a call is new if the one before it has ended. */
  addTool(call: acp.ToolCall) {
    const status = this.tool(call.toolCallId)?.status;
    if (status === "completed" || status === "failed") this.tools.delete(call.toolCallId);
    this.updateTool(call);
  }

  updateTool(update: acp.ToolCallUpdate) {
    const place = this.tools.get(update.toolCallId) ?? this.items.length;
    this.items[place] = merge(this.tool(update.toolCallId), update);
    this.tools.set(update.toolCallId, place);
  }

  addNote(type: Note["type"], text: string) {
    const last = this.items.at(-1);
    if (last?.type !== type || last.text !== text) this.items.push({ type, text });
  }

  withdraw(messageId: string) {
    this.items.forEach((item, place) => {
      if (item && "messageId" in item && item.messageId === messageId) this.items[place] = undefined;
    });
  }
}
