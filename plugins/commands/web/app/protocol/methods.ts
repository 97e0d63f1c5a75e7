// What the agent can be asked, and what it sends: ACP, and the `_agent` methods of docs/serve.md.
import type * as acp from "@agentclientprotocol/sdk";

export type Values = Record<string, string>;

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

export interface ProviderKey {
  name: string;
  description: string;
  secret: boolean;
  required: boolean;
  default?: string;
  isSet: boolean;
  value?: string;
}

export interface Provider {
  id: string;
  name: string;
  description: string;
  defaultModel: string;
  firstRun: string;
  signsIn: boolean;
  keys: ProviderKey[];
}

export interface SignInPrompt {
  /** Set if a turn waits for it. */
  sessionId?: string;
  provider: string;
  url: string;
  code: string;
}

export interface Parameter {
  key: string;
  input_type: "string" | "number" | "boolean" | "date" | "file" | "select";
  requirement: "required" | "optional" | "user_prompt";
  description: string;
  default?: string;
  options?: string[];
}

export interface Recipe {
  title: string;
  description: string;
  instructions?: string;
  prompt?: string;
  parameters: Parameter[];
  values: Values;
  starts: [kind: string, line: string][];
  needsConsent: boolean;
}

export interface RecipeChoice {
  recipe: string;
  values: Values;
  consent: boolean;
}

export interface Run {
  began: string;
  outcome: string;
  reason: string;
  session_id?: string;
}

export interface Schedule {
  id: string;
  cron: string;
  time_zone?: string;
  working_dir: string;
  paused: boolean;
  next_run?: string;
  last_run?: Run;
}

export interface Extension {
  id: string;
  name: string;
  description: string;
  default: boolean;
  running: boolean;
}

export interface Plugin {
  name: string;
  version: string;
  description: string;
  source: string;
  trusted: boolean;
  facts: [label: string, text: string][];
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
  inputTokens?: number;
  outputTokens?: number;
  reason?: string;
  excerpt?: string;
}

export const meta = (of: { _meta?: Record<string, unknown> | null }): Meta => of._meta?.agent ?? {};

type InSession = { sessionId: string };
type InFolder = { cwd: string };
type Nothing = Record<string, never>;

export type Restore = "both" | "files" | "chat";
export type ScheduleAction = "pause" | "resume" | "run" | "stop" | "remove";

export interface Methods {
  initialize: [acp.InitializeRequest, acp.InitializeResponse];
  "session/new": [acp.NewSessionRequest, acp.NewSessionResponse];
  "session/load": [acp.LoadSessionRequest, acp.LoadSessionResponse];
  "session/list": [acp.ListSessionsRequest, acp.ListSessionsResponse];
  "session/delete": [InSession, unknown];
  "session/prompt": [acp.PromptRequest, acp.PromptResponse];
  "session/set_config_option": [acp.SetSessionConfigOptionRequest, acp.SetSessionConfigOptionResponse];
  "_agent/info": [Nothing, Info];
  "_agent/providers": [Nothing, { providers: Provider[] }];
  "_agent/providers/models": [{ provider: string; values: Values }, { models: string[] }];
  "_agent/providers/set": [{ provider: string; model: string; values: Values; force: boolean }, unknown];
  "_agent/providers/login": [{ provider: string; values: Values }, unknown];
  "_agent/providers/login/cancel": [Nothing, unknown];
  "_agent/providers/logout": [{ provider: string }, { wasSignedIn: boolean }];
  "_agent/folders": [{ path: string }, { path: string; parent?: string; folders: string[] }];
  "_agent/trust": [InFolder, { files: ProjectFile[] }];
  "_agent/trust/grant": [InFolder & { path: string; text: string }, unknown];
  "_agent/sessions/search": [{ words: string }, { sessions: acp.SessionInfo[] }];
  "_agent/session/rename": [InSession & { title: string }, unknown];
  "_agent/session/leave": [InSession, unknown];
  "_agent/extensions": [Partial<InSession>, { extensions: Extension[] }];
  "_agent/extensions/set": [Partial<InSession> & { id: string; on: boolean }, unknown];
  "_agent/resources/read": [
    InSession & { extension: string; uri: string },
    { contents: acp.EmbeddedResourceResource[] },
  ];
  "_agent/rewind/turns": [InSession, { turns: { turn: number; text: string }[] }];
  "_agent/rewind/plan": [InSession & { turn: number }, { files: FileChange[]; unrecorded: number[] }];
  "_agent/rewind": [InSession & { turn: number; restore: Restore }, { failures: string[] }];
  "_agent/recipes": [InFolder, { recipes: { name: string; path: string; title: string; description: string }[] }];
  "_agent/recipes/get": [InFolder & { recipe: string; values?: Values }, Recipe];
  "_agent/schedules": [Nothing, { hasScheduler: boolean; schedules: Schedule[] }];
  "_agent/schedules/add": [InFolder & { id: string; cron: string; recipe: string; values: Values }, unknown];
  "_agent/schedules/change": [{ id: string; action: ScheduleAction }, unknown];
  "_agent/schedules/runs": [{ id: string }, { runs: Run[] }];
  "_agent/plugins": [Nothing, { plugins: Plugin[]; problems: string[] }];
}

export type Id = string | number;

export type FormRequest = InSession & { message: string; requestedSchema: acp.ElicitationSchema };

export type Question =
  | { id: Id; method: "session/request_permission"; params: acp.RequestPermissionRequest }
  | { id: Id; method: "elicitation/create"; params: FormRequest };

export type SessionEvent =
  | Question
  | { method: "session/update"; params: acp.SessionNotification }
  | { method: "_agent/history"; params: InSession & { updates: acp.SessionUpdate[] } }
  | { method: "_agent/turn"; params: InSession & { running: boolean; stopReason?: acp.StopReason; error?: string } }
  | { method: "_agent/notice"; params: InSession & { text: string } }
  | { method: "_agent/retry"; params: InSession & { messageId: string } };

export type Incoming =
  | SessionEvent
  | { method: "$/cancel_request"; params: { requestId: Id } }
  | { method: "_agent/sign_in"; params: SignInPrompt }
  | { method: "_agent/sign_in/ended"; params: Partial<InSession> }
  | { method: "_agent/warning"; params: { text: string } };
