// Drafts, the message box, and what a chat has changed.
import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { InSession, Nothing } from "./common";
import type { RecipeChoice } from "./recipes";

export interface Attachment {
  name: string;
  size: number;
  block: ContentBlock;
}

/** What a chat is to start with. What is not here follows the settings. */
export interface Choices {
  cwd: string;
  /** The folder that the app was started in. Started in another, it does not open on this draft. */
  launchedIn: string;
  /** Whether the user chose any of it, rather than only typed there. */
  isChosen?: boolean;
  mode?: string;
  model?: { provider: string; name: string };
  extensions?: Record<string, boolean>;
  recipe?: RecipeChoice;
  title?: string;
}

export interface DraftFields {
  text: string;
  attachments: Attachment[];
  choices: Choices | undefined;
}

export type Field = keyof DraftFields;
export type Versions = Partial<Record<Field, string>>;

export interface ListedDraft {
  id: string;
  start: string;
  hasAttachments: boolean;
  choices?: Choices;
}

export interface Suggestion {
  value: string;
  label: string;
  usage?: string;
  about?: string;
}

/** The slash commands that the app carries out itself. */
export type OwnCommand = "help" | "new" | "resume" | "copy" | "effort" | "diff" | "rewind" | "model" | "theme";

export interface WaitingMessage {
  text: string;
  followUp: boolean;
}

export interface ChangedFile {
  path: string;
  change: "new" | "deleted" | "changed";
  isText: boolean;
  before?: string;
  after?: string;
}

export interface ChatMethods {
  "_agent/attachments/read": [{ name: string; data: string }, ContentBlock];
  "_agent/drafts": [Nothing, { drafts: ListedDraft[] }];
  "_agent/drafts/get": [
    { id: string; known: Versions },
    { [F in Field]?: { version?: string; value?: DraftFields[F] } },
  ];
  "_agent/drafts/set": [{ id: string } & Partial<Record<Field, unknown>>, Versions];
  "_agent/session/commands": [InSession, { commands: { names: string[]; usage: string; about: string }[] }];
  "_agent/session/suggest": [InSession & { line: string }, { word: string; items: Suggestion[] }];
  "_agent/session/meaning": [InSession & { line: string }, { kind: "message" | "command" | OwnCommand; rest?: string }];
  "_agent/session/steer": [InSession & { prompt: ContentBlock[]; _meta: object }, { isTooLate?: boolean }];
  "_agent/session/waiting": [InSession, { messages: WaitingMessage[] }];
  "_agent/session/take_back": [InSession, { content: ContentBlock[] }];
  "_agent/session/diff": [InSession, { files: ChangedFile[]; unrecorded: number[] }];
}
