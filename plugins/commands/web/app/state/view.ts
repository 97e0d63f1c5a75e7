// What is shown of a session: its conversation, notices, plan and usage.
import type * as acp from "@agentclientprotocol/sdk";
import { signal } from "@preact/signals";
import { meta, type SessionEvent } from "../protocol/methods";
import { History, type Item } from "./history";
import { type Notice, Notices } from "./notices";

const REDRAW_MS = 40;

export class View {
  readonly items = signal<Item[]>([]);
  readonly notices = new Notices();
  readonly plan = signal<acp.PlanEntry[]>([]);
  readonly usage = signal<acp.UsageUpdate | undefined>(undefined);
  /** How often a history has been loaded, and whether the last leaves out earlier turns. */
  readonly loads = signal(0);
  hasEarlier = false;
  history = new History();
  /** While a history is coming in, the earlier one stays on screen. */
  private isWhole = false;
  private timer?: ReturnType<typeof setTimeout>;

  startOver() {
    this.isWhole = false;
    this.hasEarlier = false;
    this.history = new History();
    this.notices.drop();
  }

  showWhole() {
    this.isWhole = true;
    this.loads.value++;
    this.redraw();
  }

  receive(event: SessionEvent) {
    switch (event.method) {
      case "session/update":
        this.follow(event.params.update);
        break;
      case "_agent/history":
        this.hasEarlier ||= !!event.params.hasEarlier;
        if (event.params.underWay) for (const update of event.params.updates) this.follow(update);
        else this.store(event.params.updates);
        break;
      case "_agent/recorded":
        this.store(event.params.updates);
        break;
      case "_agent/retry":
        this.history.withdraw(event.params.messageId);
        break;
      case "_agent/notice":
        this.notify(event.params);
        break;
      case "_agent/turn":
        this.turnHasChanged(event.params);
    }
    this.timer ??= setTimeout(() => this.redraw(), REDRAW_MS);
  }

  private turnHasChanged({ running, error }: { running: boolean; error?: string }) {
    if (!running) this.history.endTurn();
    this.notices.drop((notice) => notice.passing || (running && notice.isError));
    if (error) this.notify({ text: error, isError: true });
    this.redraw();
  }

  private follow(update: acp.SessionUpdate) {
    if (update.sessionUpdate === "plan") this.plan.value = update.entries;
    else if (update.sessionUpdate === "usage_update") this.usage.value = update;
    else this.history.follow(update);
    if ("content" in update) this.notices.drop((notice) => notice.passing);
  }

  private store(updates: acp.SessionUpdate[]) {
    this.history.store(updates);
    const last = updates.at(-1);
    if (last?.sessionUpdate === "plan") this.follow(last);
    this.notices.drop(({ text }) => updates.some((update) => meta(update).text === text));
  }

  /** What the log has already is not said twice. */
  private notify(notice: Notice) {
    if (!this.history.endsWithNote(notice.text)) this.notices.add(notice);
  }

  private redraw() {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.isWhole) this.items.value = this.history.items;
  }
}
