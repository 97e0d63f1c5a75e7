// What the user has typed, attached or chosen for one chat. The agent stores it, so it outlasts the page.
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { batch, type Signal, signal } from "@preact/signals";
import type { Attachment, Choices, DraftFields, Field, Versions } from "../protocol/chat";
import { Disconnected } from "../protocol/socket";
import { fileName } from "../text/fileName";
import { call } from "./agent";

const SAVE_AFTER_MS = 150;
const EMPTY: DraftFields = { text: "", attachments: [], choices: undefined };
const FIELDS = Object.keys(EMPTY) as Field[];

const known = new Map<string, Draft>();

/** Whether it is the id of a draft that has no session yet. Any other has its session's. */
export const isNewId = (id: string) => /^new-[\w-]{1,50}$/.test(id);

export const makeNewId = () => `new-${crypto.randomUUID().slice(0, 8)}`;

export function draftOf(id: string) {
  const draft = known.get(id) ?? new Draft(id);
  known.set(id, draft);
  return draft;
}

export function saveDrafts() {
  for (const draft of known.values()) draft.save();
}

export class Draft {
  readonly isLoaded = signal(false);
  /** Why it could not be read or stored. */
  readonly problem = signal("");
  /** For a new chat, what holds until something is stored. */
  usual?: Choices;
  private readonly fields: { [F in Field]: Signal<DraftFields[F]> } = {
    text: signal(EMPTY.text),
    attachments: signal(EMPTY.attachments),
    choices: signal(EMPTY.choices),
  };
  private readonly versions: Versions = {};
  private readonly unsaved = new Set<Field>();
  private readonly edits = { text: 0, attachments: 0, choices: 0 };
  private saving: Promise<unknown> = Promise.resolve();
  private timer?: ReturnType<typeof setTimeout>;

  constructor(readonly id: string) {}

  get text() {
    return this.fields.text.value;
  }

  set text(text) {
    this.write("text", text);
  }

  get attachments() {
    return this.fields.attachments.value;
  }

  set attachments(attachments) {
    this.write("attachments", attachments);
    this.save();
  }

  get choices() {
    return this.fields.choices.value ?? this.usual;
  }

  get hasChoices() {
    return !!this.fields.choices.value;
  }

  get isEmpty() {
    return !this.text.trim() && !this.attachments.length;
  }

  choose(more: Partial<Choices>) {
    if (this.choices) this.change("choices", { ...this.choices, ...more, isChosen: true });
    this.save();
  }

  /** Puts messages that were not sent before whatever has been typed since. */
  putBack(content: ContentBlock[]) {
    const texts = content.flatMap((block) => (block.type === "text" ? block.text : []));
    const attachments = content.filter((block) => block.type !== "text").map(asAttachment);
    if (texts.length) this.text = [...texts, this.text].filter(Boolean).join("\n\n");
    if (attachments.length) this.attachments = [...attachments, ...this.attachments];
  }

  discard() {
    batch(() => {
      this.usual &&= { cwd: this.usual.cwd, launchedIn: this.usual.launchedIn };
      for (const field of FIELDS) this.change(field, EMPTY[field]);
    });
    this.save();
  }

  /** Takes up what is stored, unless it has been changed here since. */
  async load() {
    const edits = { ...this.edits };
    await this.saving;
    try {
      const stored = await call("_agent/drafts/get", { id: this.id, known: this.versions });
      batch(() => {
        for (const field of FIELDS) {
          if (edits[field] === this.edits[field] && !this.unsaved.has(field)) this.takeUp(field, stored[field]);
        }
      });
    } catch (error) {
      if (error instanceof Disconnected) return;
      this.problem.value = `What you had typed here cannot be read: ${(error as Error).message}`;
    }
    this.isLoaded.value = true;
  }

  /** It sends at once, so that a page that is closing can call it. */
  save() {
    clearTimeout(this.timer);
    const fields = [...this.unsaved];
    if (!fields.length) return this.saving;
    this.unsaved.clear();
    const values = Object.fromEntries(fields.map((field) => [field, this.toStore(field)]));
    this.saving = call("_agent/drafts/set", { id: this.id, ...values }).then(
      (versions) => {
        for (const field of fields) this.versions[field] = versions[field];
        this.problem.value = "";
      },
      (error) => {
        for (const field of fields) this.unsaved.add(field);
        this.problem.value = `This draft is not saved, so copy it before you leave the page. ${error.message}`;
      },
    );
    return this.saving;
  }

  /** What is written for one folder stays with that folder. */
  private write<F extends "text" | "attachments">(field: F, value: DraftFields[F]) {
    batch(() => {
      this.change(field, value);
      if (!this.usual || this.choices?.isChosen) return;
      this.usual = this.choices;
      if (this.isEmpty === this.hasChoices) this.change("choices", this.isEmpty ? undefined : this.usual);
    });
  }

  private change<F extends Field>(field: F, value: DraftFields[F]) {
    this.edits[field]++;
    this.unsaved.add(field);
    this.fields[field].value = value;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.save(), SAVE_AFTER_MS);
  }

  private takeUp<F extends Field>(field: F, stored?: { version?: string; value?: DraftFields[F] }) {
    if (!stored) return;
    this.versions[field] = stored.version;
    this.fields[field].value = stored.value ?? EMPTY[field];
  }

  private toStore(field: Field) {
    const { value } = this.fields[field];
    return !value || (Array.isArray(value) && !value.length) ? null : value;
  }
}

function asAttachment(block: ContentBlock): Attachment {
  const name = block.type === "resource" ? fileName(block.resource.uri) : "Picture";
  return { name, size: JSON.stringify(block).length, block };
}
