// Providers, sign-in, the mode for new chats, and rules.
import type { Nothing, Values } from "./common";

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

export interface SetupMethods {
  "_agent/providers": [Nothing, { providers: Provider[] }];
  "_agent/providers/models": [{ provider: string; values: Values }, { models: string[] }];
  "_agent/providers/set": [{ provider: string; model: string; values: Values; force: boolean }, unknown];
  "_agent/providers/login": [{ provider: string; values: Values }, unknown];
  "_agent/providers/login/cancel": [Nothing, unknown];
  "_agent/providers/logout": [{ provider: string }, { wasSignedIn: boolean }];
}
