// Extensions, MCP servers and plugins.
import type { EmbeddedResourceResource } from "@agentclientprotocol/sdk";
import type { InSession, Nothing } from "./common";

export interface Extension {
  id: string;
  name: string;
  description: string;
  default: boolean;
  running: boolean;
  /** The command or address of an MCP server. */
  server?: string;
  signedIn: boolean;
  problem?: string;
}

export interface Pair {
  name: string;
  value: string;
}

export interface NewServer {
  name: string;
  command?: string;
  address?: string;
  variables?: Pair[];
  headers?: Pair[];
  force?: boolean;
}

export type Fact = [label: string, text: string];

export interface Bundle {
  name: string;
  version: string;
  facts: Fact[];
}

export interface Plugin extends Bundle {
  description: string;
  source: string;
  trusted: boolean;
  disabled?: boolean;
  problem?: string;
  /** Only for one that has installed versions. */
  kept?: { canRollBack: boolean; others: { version: string; hash: string }[] };
}

export interface Plugins {
  plugins: Plugin[];
  unused: Plugin[];
  bundles: Bundle[];
  publishers: { name: string; key: string }[];
  problems: string[];
}

export interface Index {
  name: string;
  location: string;
  key: string;
  setBy: string;
  removable: boolean;
  problem?: string;
}

export interface Hit {
  name: string;
  version: string;
  description: string;
  index: string;
  place: string;
  bundle: boolean;
  runsHere: boolean;
  installed?: string;
}

export interface Update {
  name: string;
  from: string;
  to: string;
  place: string;
  changes: string[];
  withdrawal?: string;
}

export type Change =
  | { action: "install"; place: string; key?: string; trust?: boolean; inheritData?: boolean }
  | { action: "rollback"; name: string; to?: string }
  | { action: "remove" | "enable" | "disable" | "distrust"; name: string };

export interface Plan {
  digest: string;
  facts: Fact[];
  changes: string[];
  /** Whether `trust` makes a difference. */
  canTrust?: boolean;
  withholdsData?: boolean;
  /** Those that `turnOn` would give to new chats. */
  extensions?: string[];
}

export interface ExtensionMethods {
  "_agent/extensions": [Partial<InSession>, { extensions: Extension[] }];
  "_agent/extensions/set": [Partial<InSession> & { id: string; on: boolean }, unknown];
  "_agent/extensions/add": [NewServer, { failure: string } | { id: string; tools?: string[]; warnings: string[] }];
  "_agent/extensions/check": [{ id: string }, { tools: string[] }];
  "_agent/extensions/cancel": [Nothing, unknown];
  "_agent/extensions/sign_out": [{ id: string }, { wasSignedIn: boolean }];
  "_agent/extensions/remove": [{ id: string }, { turnedOff: boolean }];
  "_agent/resources/read": [InSession & { extension: string; uri: string }, { contents: EmbeddedResourceResource[] }];
  "_agent/plugins": [Nothing, Plugins];
  "_agent/plugins/search": [{ words: string; refresh?: boolean }, { hits: Hit[]; total: number; problems: string[] }];
  "_agent/plugins/updates": [Nothing, { updates: Update[]; problems: string[] }];
  "_agent/plugins/plan": [Change, Plan];
  "_agent/plugins/apply": [Change & { digest: string; turnOn?: boolean }, { warnings: string[] }];
  "_agent/plugins/indexes": [Nothing, { indexes: Index[] }];
  "_agent/plugins/indexes/add": [{ name: string; location: string; key: string }, unknown];
  "_agent/plugins/indexes/remove": [{ name: string }, unknown];
}
