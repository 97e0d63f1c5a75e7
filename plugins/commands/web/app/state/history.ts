// A conversation as a list of items: what the agent has stored, and after it what is under way. The first part comes
// from the log alone, live or not, so it is the same in every tab and after a reload.
// An item that changes is replaced, so that the others need no redrawing.
import type * as acp from "@agentclientprotocol/sdk";
import { type Meta, meta, type NoteKind, type TakenBack } from "../protocol/methods";

export interface Message {
  type: "user" | "agent" | "thought" | "command";
  messageId?: string | null;
  blocks: acp.ContentBlock[];
}

export interface Tool
  extends acp.ToolCallUpdate,
    Pick<Meta, "tool" | "command" | "app" | "ending" | "label" | "proposed"> {
  type: "tool";
}

export interface Note {
  type: "note";
  kind: NoteKind;
  text: string;
}

interface Place {
  /** It stays when an item that was under way is stored. */
  key: string;
  turn: number;
  startsTurn?: boolean;
  takenBack?: TakenBack;
}

export type Item = (Message | Tool | Note) & Place;

const SPEAKERS = { user_message_chunk: "user", agent_message_chunk: "agent", agent_thought_chunk: "thought" } as const;

type Chunk = Extract<acp.SessionUpdate, { sessionUpdate: keyof typeof SPEAKERS }>;

const isChunk = (update: acp.SessionUpdate): update is Chunk => update.sessionUpdate in SPEAKERS;

export function merge(tool: Tool | undefined, update: acp.ToolCallUpdate): Tool {
  const given = Object.fromEntries(Object.entries(update).filter(([, value]) => value != null));
  return { ...tool, ...given, ...meta(update), toolCallId: update.toolCallId, type: "tool" };
}

export class History {
  private stored: Item[] = [];
  private underWay: Item[] = [];
  private turn = 0;
  private keysGiven = 0;

  get items() {
    return this.stored.concat(this.underWay);
  }

  /** Takes updates that come from the log, in place of whatever stood for them. */
  store(updates: acp.SessionUpdate[]) {
    for (const update of updates) {
      if (update.sessionUpdate === "tool_call") this.storeCall(update);
      else if (isChunk(update)) this.storeChunk(update);
    }
    if (!this.underWay.length) return;
    for (const update of updates.filter(isChunk)) this.withdraw(update.messageId);
  }

  /** Takes news of a reply or a call that is under way. */
  follow(update: acp.SessionUpdate) {
    if (update.sessionUpdate === "tool_call") {
      this.underWay.push({ ...merge(undefined, update), ...this.place() });
    } else if (update.sessionUpdate === "tool_call_update") {
      const tool = this.tool(update.toolCallId);
      if (tool) this.underWay[this.underWay.indexOf(tool)] = { ...tool, ...merge(tool, update) };
    } else if (isChunk(update) && update.sessionUpdate !== "user_message_chunk" && !meta(update).note) {
      const type = SPEAKERS[update.sessionUpdate];
      if (!extend(this.underWay, type, update)) this.underWay.push({ ...begin(type, update), ...this.place() });
    }
  }

  /** A call that is under way. */
  tool(id: string) {
    return this.underWay.find((item): item is Tool & Place => item.type === "tool" && item.toolCallId === id);
  }

  withdraw(messageId?: string | null) {
    this.underWay = this.underWay.filter((item) => !("messageId" in item) || item.messageId !== messageId);
  }

  /** What a turn has not stored by its end is void. */
  endTurn() {
    this.underWay = [];
  }

  endsWithNote(text: string) {
    const last = this.stored.at(-1);
    return last?.type === "note" && last.text === text;
  }

  private storeCall(call: acp.ToolCall) {
    const earlier = this.tool(call.toolCallId);
    this.stored.push({ ...merge(undefined, call), ...this.place(earlier) });
    if (earlier) this.underWay.splice(this.underWay.indexOf(earlier), 1);
  }

  private storeChunk(chunk: Chunk) {
    const { note, text = "", turn, takenBack } = meta(chunk);
    const startsTurn = turn !== undefined && turn !== this.turn;
    if (startsTurn) [this.turn, this.keysGiven] = [turn, 0];
    if (note && note !== "command") {
      this.stored.push({ type: "note", kind: note, text, startsTurn, ...this.place() });
      if (takenBack) this.mark(takenBack);
      return;
    }
    const type = note ?? SPEAKERS[chunk.sessionUpdate];
    if (!startsTurn && extend(this.stored, type, chunk)) return;
    const at = this.underWay.findIndex((item) => item.type === type && item.messageId === chunk.messageId);
    const [earlier] = at < 0 ? [] : this.underWay.splice(at, 1);
    this.stored.push({ ...begin(type, chunk), startsTurn, ...this.place(earlier) });
  }

  private mark(all: TakenBack[]) {
    this.stored = this.stored.map((item) => {
      const takenBack = all.find(({ first, last }) => first <= item.turn && item.turn <= last);
      return takenBack?.remark === item.takenBack?.remark ? item : { ...item, takenBack };
    });
  }

  /** Keys count within a turn, so that they stay the same when earlier turns are loaded. */
  private place(earlier?: Place): Place {
    return { key: earlier?.key ?? `${this.turn}.${++this.keysGiven}`, turn: this.turn };
  }
}

function begin(type: Message["type"], { content, messageId }: acp.ContentChunk): Message {
  return { type, messageId, blocks: [content] };
}

/** False if the chunk is no part of the last item. */
function extend(items: Item[], type: Message["type"], { content, messageId }: acp.ContentChunk) {
  const last = items.at(-1);
  if (last?.type !== type || last.messageId !== messageId) return false;
  const end = last.blocks.at(-1);
  const isStreamed = type === "agent" || type === "thought";
  const blocks =
    isStreamed && end?.type === "text" && content.type === "text"
      ? last.blocks.with(-1, { ...end, text: end.text + content.text })
      : [...last.blocks, content];
  items[items.length - 1] = { ...last, blocks };
  return true;
}
