// What the agent can be asked, and what it sends: ACP, and the `_agent` methods of docs/reference-server.md.
import type * as acp from "@agentclientprotocol/sdk";
import type { ChatMethods } from "./chat";
import type { InFolder, InSession, Nothing, Values } from "./common";
import type { ExtensionMethods } from "./extensions";
import type { RecipeMethods } from "./recipes";
import type { SetupMethods, SignInPrompt } from "./setup";

export interface Info {
  name: string;
  displayName: string;
  version: string;
  accent?: string;
  logo?: string;
  links: Values;
  home: string;
  cwd: string;
  provider?: string;
  model?: string;
}

export interface FileChange {
  path: string;
  change: "restore" | "delete" | "create" | "keep";
  now?: string;
  then?: string;
  /** Why it does not go all the way back. */
  kept?: string;
  /** No call named it. */
  presumed: boolean;
}

export interface ProjectFile {
  path: string;
  text: string;
  changed: boolean;
}

/** What a chunk is, if it is no message of the user's or the model's. */
export type NoteKind = "command" | "answer" | "warning" | "error" | "stop" | "restart" | "rewind" | "notice";

/** Turns that rewinds have taken back. Without `chat`, only their changes to files are. */
export interface TakenBack {
  first: number;
  last: number;
  chat: boolean;
  remark: string;
}

/** All that may be under `_meta.agent`. */
export interface Meta {
  cwd?: string;
  title?: string;
  running?: boolean;
  prompt?: string;
  activities?: string[];
  tool?: string;
  command?: string;
  app?: { extension: string; uri: string };
  /** How a stored call has ended, and the word for that. */
  ending?: string;
  label?: string;
  /** The changes of a call that did not make them. */
  proposed?: acp.ToolCallContent[];
  /** Of a stored diff: the number of its first line, and how many changed lines of its file are not kept. */
  line?: number;
  leftOut?: number;
  note?: NoteKind;
  text?: string;
  /** The number of the turn that a chunk begins. */
  turn?: number;
  takenBack?: TakenBack[];
  inputTokens?: number;
  outputTokens?: number;
  reason?: string;
  excerpt?: string;
  needsUser?: boolean;
  schedule?: string;
  /** Why a chat can only be read. */
  obstacle?: { kind: "folder" | "in_use" | "error"; text: string };
}

export const meta = (of: { _meta?: Record<string, unknown> | null }): Meta => of._meta?.agent ?? {};

export type Restore = "both" | "files" | "chat";

export interface Methods extends ChatMethods, SetupMethods, ExtensionMethods, RecipeMethods {
  initialize: [acp.InitializeRequest, acp.InitializeResponse];
  "session/new": [acp.NewSessionRequest, acp.NewSessionResponse];
  "session/load": [acp.LoadSessionRequest, acp.LoadSessionResponse];
  "session/list": [acp.ListSessionsRequest, acp.ListSessionsResponse];
  "session/delete": [InSession, unknown];
  "session/prompt": [acp.PromptRequest, acp.PromptResponse];
  "session/set_config_option": [acp.SetSessionConfigOptionRequest, acp.SetSessionConfigOptionResponse];
  "_agent/info": [Nothing, Info];
  "_agent/folders": [{ path: string }, { path: string; parent?: string; folders: string[] }];
  "_agent/trust": [InFolder, { files: ProjectFile[] }];
  "_agent/trust/grant": [InFolder & { path: string; text: string }, unknown];
  "_agent/sessions/search": [{ words: string }, { sessions: acp.SessionInfo[]; hasMore: boolean }];
  "_agent/session/rename": [InSession & { title: string }, unknown];
  "_agent/session/leave": [InSession, unknown];
  "_agent/rewind/turns": [InSession, { turns: { turn: number; text: string }[] }];
  "_agent/rewind/plan": [InSession & { turn: number }, { files: FileChange[]; unrecorded: number[] }];
  "_agent/rewind": [InSession & { turn: number; restore: Restore }, { failures: string[] }];
}

export type Id = string | number;

export type FormRequest = InSession & { message: string; requestedSchema: acp.ElicitationSchema };

export type Question =
  | { id: Id; method: "session/request_permission"; params: acp.RequestPermissionRequest }
  | { id: Id; method: "elicitation/create"; params: FormRequest };

export type SessionEvent =
  | Question
  | { method: "session/update"; params: acp.SessionNotification }
  | {
      method: "_agent/history";
      params: InSession & { updates: acp.SessionUpdate[]; underWay?: boolean; hasEarlier?: boolean };
    }
  | { method: "_agent/recorded"; params: InSession & { updates: acp.SessionUpdate[] } }
  | {
      method: "_agent/turn";
      params: InSession & { running: boolean; tag?: string; stopReason?: acp.StopReason; error?: string };
    }
  | { method: "_agent/unsent"; params: InSession & { content: acp.ContentBlock[] } }
  | { method: "_agent/waiting" | "_agent/closed"; params: InSession }
  | { method: "_agent/notice"; params: InSession & { text: string; passing?: boolean } }
  | { method: "_agent/retry"; params: InSession & { messageId: string } };

export type Topic = "chats" | "drafts" | "settings" | "rules" | "plugins" | "schedules";

export type Incoming =
  | SessionEvent
  | { method: "_agent/changed"; params: { topic: Topic } }
  | { method: "$/cancel_request"; params: { requestId: Id } }
  | { method: "_agent/sign_in"; params: SignInPrompt }
  | { method: "_agent/sign_in/ended"; params: Partial<InSession> }
  | { method: "_agent/warning"; params: { text: string } };
