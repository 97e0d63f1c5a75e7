// One chat, and the session behind it. A new chat's session is made from its draft's choices, and made again whenever
// those or the settings change, so it is never the only place that knows a choice.
import type * as acp from "@agentclientprotocol/sdk";
import { batch, type Signal, signal } from "@preact/signals";
import type { Choices, WaitingMessage } from "../protocol/chat";
import { type Id, type Meta, meta, type Question, type SessionEvent } from "../protocol/methods";
import { Disconnected } from "../protocol/socket";
import { call, send } from "./agent";
import { revisions } from "./changes";
import { type Draft, draftOf, isNewId } from "./draft";
import { View } from "./view";

const ENTRIES_AT_FIRST = 500;

/** The chats that get their sessions' news: the one on screen, and those that have yet to be left. */
export const followed = new Set<Chat>();

/** By draft, the end of the work that is under way. A chat that is shown again waits until it has been left. */
const queues = new Map<string, Promise<unknown>>();

let chatsMade = 0;

export class Chat {
  /** It stays the same when a new chat gets another session, or begins. */
  readonly key = ++chatsMade;
  readonly view = new View();
  readonly about = signal<Meta>({});
  /** Whether its session is open, with all that was chosen. */
  readonly isOpen = signal(false);
  /** The last session that was. */
  readonly lastOpenId = signal("");
  /** Why it is not open. */
  readonly failure = signal<Error | undefined>(undefined);
  readonly running = signal(false);
  /** The tag of the prompt that began the latest turn. */
  readonly turnTag = signal<string | undefined>(undefined);
  /** The attempt to send the draft that is under way. */
  readonly sending = signal<symbol | undefined>(undefined);
  readonly waiting = signal<WaitingMessage[]>([]);
  readonly questions = signal<Question[]>([]);
  readonly options = signal<acp.SessionConfigOption[]>([]);
  private readonly sessionId = signal("");
  private readonly currentDraft: Signal<Draft>;
  /** Before a load has been answered, any news but its history is of an earlier one. */
  private hears: "nothing" | "history" | "all" = "nothing";
  /** What a new chat's session was made from. */
  private madeFrom = "";
  /** They are shown once the session is open, so that no mode shows that was not chosen. */
  private latestOptions: acp.SessionConfigOption[] = [];
  /** Undefined for all. */
  private entriesWanted?: number = ENTRIES_AT_FIRST;
  private hasLeft = false;

  constructor(draft: Draft) {
    this.currentDraft = signal(draft);
    if (!this.isNew) this.sessionId.value = draft.id;
    followed.add(this);
  }

  /** Its session's. Empty while a new chat has none. */
  get id() {
    return this.sessionId.value;
  }

  get draft() {
    return this.currentDraft.value;
  }

  get isNew() {
    return isNewId(this.draft.id);
  }

  get cwd() {
    return (this.isNew ? this.draft.choices?.cwd : this.about.value.cwd) ?? "";
  }

  /** The one that is shown; none before it has had a session. */
  get mode() {
    return this.options.value.find((option) => option.id === "mode")?.currentValue as string | undefined;
  }

  /** All that a new chat's session depends on. */
  get makings() {
    const { cwd, mode, model, extensions, recipe }: Partial<Choices> = this.draft.choices ?? {};
    return JSON.stringify([cwd, mode, model, extensions, recipe, revisions.settings.value, revisions.plugins.value]);
  }

  inOrder<T>(work: () => Promise<T>) {
    const done = (queues.get(this.draft.id) ?? Promise.resolve()).then(work);
    queues.set(
      this.draft.id,
      done.catch(() => {}),
    );
    return done;
  }

  /** Opens its session, again if it has one. `moveTo` takes the place of a folder that is gone. */
  open(moveTo?: string) {
    return this.attempt(async () => {
      if (this.isNew) await this.draft.load().then(() => this.start());
      else await Promise.all([this.draft.load(), this.load(moveTo)]);
    });
  }

  loadEarlier() {
    if (!this.view.hasEarlier || !this.entriesWanted) return;
    this.entriesWanted = undefined;
    this.open();
  }

  renew() {
    return this.attempt(() => this.catchUp());
  }

  /** Gives a new chat another session, if what that depends on has changed. Call it only within `inOrder`. */
  async catchUp() {
    while (this.isNew && this.makings !== this.madeFrom) await this.start();
  }

  /** A turn goes on, and an idle session is closed, so that the terminal can take it up. */
  leave() {
    this.hasLeft = true;
    this.draft.save();
    this.inOrder(async () => {
      followed.delete(this);
      await leave(this.id);
    });
  }

  setMode(mode: string) {
    return this.choose({ mode }, () => this.setOption("mode", mode));
  }

  setModel(provider: string, name: string) {
    return this.choose({ model: { provider, name } }, () => this.setOption("provider", provider, name));
  }

  /** For an extension that has been switched in the session already. */
  noteExtension(id: string, on: boolean) {
    if (this.isNew) this.draft.choose({ extensions: { ...this.draft.choices?.extensions, [id]: on } });
  }

  answer(id: Id, result: acp.RequestPermissionResponse | acp.CreateElicitationResponse) {
    send({ id, result });
    this.dropQuestion(id);
  }

  dropQuestion(id: Id) {
    this.questions.value = this.questions.value.filter((question) => question.id !== id);
  }

  fail(error: unknown) {
    this.view.notices.add({ text: (error as Error).message, isError: true });
  }

  /** A new chat's first turn has begun, so its session is its own from now on. */
  begin() {
    const [earlier, draft] = [this.draft, draftOf(this.id)];
    batch(() => {
      draft.isLoaded.value = true;
      if (!earlier.isEmpty) [draft.text, draft.attachments] = [earlier.text, earlier.attachments];
      this.currentDraft.value = draft;
      earlier.discard();
    });
  }

  receive(event: SessionEvent) {
    if (this.hears !== (event.method === "_agent/history" ? "history" : "all")) return;
    batch(() => {
      this.view.receive(event);
      this.follow(event);
    });
  }

  private follow(event: SessionEvent) {
    switch (event.method) {
      case "session/update":
        return this.update(event.params.update);
      case "session/request_permission":
      case "elicitation/create":
        this.questions.value = [...this.questions.value, event];
        return;
      case "_agent/waiting":
        return this.listWaiting();
      case "_agent/unsent":
        return this.draft.putBack(event.params.content);
      case "_agent/closed":
        return this.open();
      case "_agent/turn":
        return this.turnHasChanged(event.params.running, event.params.tag);
    }
  }

  private attempt(work: () => Promise<void>) {
    return this.inOrder(async () => {
      if (!this.hasLeft) await work();
    }).catch((error) => {
      if (!(error instanceof Disconnected)) this.failure.value = error;
    });
  }

  private async load(moveTo?: string) {
    this.forgetSession();
    this.hears = "history";
    const _meta = { agent: { batched: true, last: this.entriesWanted, orRead: true, move: !!moveTo } };
    const reply = await call("session/load", { sessionId: this.id, cwd: moveTo ?? "", mcpServers: [], _meta });
    this.takeUp(reply);
    this.show();
    if (this.running.value) this.listWaiting();
  }

  private async start() {
    const { cwd = "", mode, model, extensions = {}, recipe }: Partial<Choices> = this.draft.choices ?? {};
    const earlier = this.id;
    this.madeFrom = this.makings;
    this.forgetSession();
    try {
      const reply = await call("session/new", { cwd, mcpServers: [], _meta: { agent: recipe ?? {} } });
      this.sessionId.value = reply.sessionId;
      this.takeUp(reply);
      if (model) await this.setOption("provider", model.provider, model.name);
      if (mode) await this.setOption("mode", mode);
      for (const [id, on] of Object.entries(extensions)) {
        // One that has been removed since must not hold the chat up.
        await call("_agent/extensions/set", { id, on, sessionId: this.id }).catch((error) => this.fail(error));
      }
      this.show();
    } catch (error) {
      if (this.id === earlier) this.sessionId.value = "";
      // With the session's own options, the user can put another choice in place of the one that failed.
      this.options.value = this.latestOptions;
      throw error;
    } finally {
      leave(earlier);
    }
  }

  private forgetSession() {
    this.hears = "nothing";
    this.latestOptions = [];
    batch(() => {
      this.view.startOver();
      this.isOpen.value = false;
      this.questions.value = [];
      this.waiting.value = [];
    });
  }

  private takeUp(reply: acp.LoadSessionResponse) {
    this.hears = "all";
    this.latestOptions = reply.configOptions ?? [];
    batch(() => {
      this.about.value = meta(reply);
      this.running.value = meta(reply).running ?? false;
    });
  }

  private show() {
    batch(() => {
      this.isOpen.value = !this.about.value.obstacle;
      this.lastOpenId.value = this.id;
      this.failure.value = undefined;
      this.options.value = this.latestOptions;
      this.view.showWhole();
    });
  }

  /** A choice is kept only once the agent has taken it. */
  private choose(choice: Partial<Choices>, apply: () => Promise<void>) {
    return this.inOrder(async () => {
      await apply();
      if (!this.isNew) return;
      const isCurrent = this.isOpen.value && this.madeFrom === this.makings;
      this.draft.choose(choice);
      if (isCurrent) this.madeFrom = this.makings;
    });
  }

  /** `model` goes with a provider. */
  private async setOption(configId: string, value: string, model?: string) {
    const _meta = { agent: { model } };
    const reply = await call("session/set_config_option", { sessionId: this.id, configId, value, _meta });
    this.takeOptions(reply.configOptions);
  }

  private takeOptions(options: acp.SessionConfigOption[]) {
    this.latestOptions = options;
    if (this.isOpen.value) this.options.value = options;
  }

  private turnHasChanged(running: boolean, tag?: string) {
    this.running.value = running;
    if (running) this.turnTag.value = tag;
    else [this.questions.value, this.waiting.value] = [[], []];
  }

  private listWaiting() {
    call("_agent/session/waiting", { sessionId: this.id }).then(({ messages }) => {
      this.waiting.value = this.running.value ? messages : [];
    }, console.warn);
  }

  private update(update: acp.SessionUpdate) {
    if (update.sessionUpdate === "config_option_update") this.takeOptions(update.configOptions);
    if (update.sessionUpdate === "session_info_update" && update.title) {
      this.about.value = { ...this.about.value, title: update.title };
    }
  }
}

async function leave(sessionId: string) {
  if (sessionId) await call("_agent/session/leave", { sessionId }).catch(console.warn);
}
