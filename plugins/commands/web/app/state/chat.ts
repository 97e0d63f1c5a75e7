// One session that the app follows.
import type * as acp from "@agentclientprotocol/sdk";
import { batch, signal } from "@preact/signals";
import { type Id, type Meta, meta, type Question, type SessionEvent } from "../protocol/methods";
import { Disconnected } from "../protocol/socket";
import { call, send } from "./agent";
import { History, type Item } from "./history";

const REDRAW_MS = 40;

const ENDINGS: Partial<Record<acp.StopReason, string>> = {
  cancelled: "Stopped.",
  max_tokens: "The reply was cut short at the model's limit. Ask it to go on.",
  max_turn_requests: "It has taken as many steps as it may at once. Ask it to go on.",
  refusal: "The model declined to answer.",
};

export interface Attachment {
  name: string;
  size: number;
  block: acp.ContentBlock;
}

export class Chat {
  readonly items = signal<(Item | undefined)[]>([]);
  readonly about = signal<Meta>({});
  readonly loaded = signal(false);
  readonly running = signal(false);
  readonly questions = signal<Question[]>([]);
  readonly options = signal<acp.SessionConfigOption[]>([]);
  readonly commands = signal<acp.AvailableCommand[]>([]);
  readonly plan = signal<acp.PlanEntry[]>([]);
  readonly usage = signal<acp.UsageUpdate | undefined>(undefined);
  readonly draft = signal("");
  readonly attachments = signal<Attachment[]>([]);
  history = new History();
  private timer?: ReturnType<typeof setTimeout>;
  private turnsBegun = 0;

  constructor(readonly id: string) {}

  get cwd() {
    return this.about.value.cwd ?? "";
  }

  get hasBegun() {
    return this.items.value.some((item) => item && item.type !== "notice" && item.type !== "error");
  }

  async load(cwd: string) {
    this.history = new History();
    this.questions.value = [];
    this.loaded.value = false;
    this.opened(
      await call("session/load", { sessionId: this.id, cwd, mcpServers: [], _meta: { agent: { batched: true } } }),
    );
  }

  opened(reply: acp.LoadSessionResponse) {
    batch(() => {
      this.about.value = meta(reply);
      this.running.value = meta(reply).running ?? false;
      this.options.value = reply.configOptions ?? [];
      this.loaded.value = true;
      this.redraw();
    });
  }

  /** Sends the draft. If no turn comes of it, it is put back. */
  async submit() {
    const [text, attachments, turns] = [this.draft.value, this.attachments.value, this.turnsBegun];
    const prompt = attachments.map((it) => it.block);
    if (text.trim()) prompt.unshift({ type: "text", text: text.trim() });
    if (this.running.value || !prompt.length) return;
    const place = this.history.items.push({ type: "user", messageId: crypto.randomUUID(), blocks: prompt }) - 1;
    batch(() => {
      this.draft.value = "";
      this.attachments.value = [];
      this.running.value = true;
      this.redraw();
    });
    try {
      await call("session/prompt", { sessionId: this.id, prompt });
    } catch (error) {
      if (turns === this.turnsBegun) {
        this.history.items[place] = undefined;
        this.draft.value ||= text;
        this.attachments.value = [...attachments, ...this.attachments.value];
        if (!(error instanceof Disconnected)) this.fail(error);
      }
    }
    if (turns === this.turnsBegun) this.running.value = false;
  }

  stop() {
    send({ method: "session/cancel", params: { sessionId: this.id } });
    for (const { id, method } of this.questions.value) {
      this.answer(id, method === "elicitation/create" ? { action: "cancel" } : { outcome: { outcome: "cancelled" } });
    }
  }

  answer(id: Id, result: acp.RequestPermissionResponse | acp.CreateElicitationResponse) {
    send({ id, result });
    this.dropQuestion(id);
  }

  dropQuestion(id: Id) {
    this.questions.value = this.questions.value.filter((question) => question.id !== id);
  }

  /** `model` goes with a provider. */
  async setOption(configId: string, value: string, model?: string) {
    const _meta = { agent: { model } };
    const reply = await call("session/set_config_option", { sessionId: this.id, configId, value, _meta });
    this.options.value = reply.configOptions;
  }

  fail(error: unknown) {
    this.history.addNote("error", (error as Error).message);
    this.redraw();
  }

  receive(event: SessionEvent) {
    switch (event.method) {
      case "session/update":
        this.update(event.params.update);
        break;
      case "_agent/history":
        for (const update of event.params.updates) this.update(update);
        break;
      case "session/request_permission":
      case "elicitation/create":
        this.questions.value = [...this.questions.value, event];
        break;
      case "_agent/notice":
        this.history.addNote("notice", event.params.text);
        break;
      case "_agent/retry":
        this.history.withdraw(event.params.messageId);
        break;
      case "_agent/turn": {
        const { running, stopReason, error } = event.params;
        const ending = error ?? (stopReason && ENDINGS[stopReason]);
        if (ending) this.history.addNote(error ? "error" : "notice", ending);
        if (running) this.turnsBegun++;
        else this.questions.value = [];
        this.running.value = running;
        this.redraw();
      }
    }
    this.timer ??= setTimeout(() => this.redraw(), REDRAW_MS);
  }

  private update(update: acp.SessionUpdate) {
    switch (update.sessionUpdate) {
      case "user_message_chunk":
        return this.history.addChunk("user", update);
      case "agent_message_chunk":
        return this.history.addChunk("agent", update);
      case "agent_thought_chunk":
        return this.history.addChunk("thought", update);
      case "tool_call":
        return this.history.addTool(update);
      case "tool_call_update":
        return this.history.updateTool(update);
      case "plan":
        this.plan.value = update.entries;
        break;
      case "usage_update":
        this.usage.value = update;
        break;
      case "available_commands_update":
        this.commands.value = update.availableCommands;
        break;
      case "config_option_update":
        this.options.value = update.configOptions;
        break;
      case "session_info_update":
        if (update.title) this.about.value = { ...this.about.value, title: update.title };
    }
  }

  private redraw() {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.loaded.value) this.items.value = [...this.history.items];
  }
}
