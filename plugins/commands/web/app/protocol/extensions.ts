// Extensions, MCP servers and plugins.
import type { EmbeddedResourceResource } from "@agentclientprotocol/sdk";
import type { InSession, Nothing } from "./common";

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

export interface ExtensionMethods {
  "_agent/extensions": [Partial<InSession>, { extensions: Extension[] }];
  "_agent/extensions/set": [Partial<InSession> & { id: string; on: boolean }, unknown];
  "_agent/resources/read": [InSession & { extension: string; uri: string }, { contents: EmbeddedResourceResource[] }];
  "_agent/plugins": [Nothing, { plugins: Plugin[]; problems: string[] }];
}
