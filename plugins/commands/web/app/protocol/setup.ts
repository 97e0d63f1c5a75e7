// Providers, sign-in, the mode for new chats, and rules.
import type { Nothing } from "./common";

export interface ProviderKey {
  name: string;
  description: string;
  secret: boolean;
  required: boolean;
  default?: string;
  isSet: boolean;
  value?: string;
  isMissing: boolean;
  /** What counts if the user stores no value, where that is not the default. */
  inherited?: string;
  storedIn?: string;
  overriddenBy?: string;
  /** Why policy does not let the user set it. */
  lock?: string;
}

export interface Provider {
  id: string;
  name: string;
  description: string;
  defaultModel: string;
  firstRun: string;
  /** The one that is chosen for it, or else its default, if policy allows that. */
  usualModel?: string;
  signsIn: boolean;
  isSignedIn: boolean;
  isSetUp: boolean;
  lacksSecret: boolean;
  keys: ProviderKey[];
}

export interface SignInPrompt {
  /** Set if a turn waits for it. */
  sessionId?: string;
  provider: string;
  url: string;
  code: string;
}

/** A provider with what the user has entered for it. A key whose value is null is to be removed. */
export interface Trial {
  provider: string;
  cwd: string;
  values: Record<string, string | null>;
  /** The user agrees that stored secrets go to a new address. */
  moveSecrets?: boolean;
}

export interface Override {
  name: string;
  by: string;
}

export interface Stored {
  notice?: string;
  overridden: Override[];
}

export type SetupStep = "provider" | "keys" | "sign_in";

export interface DefaultMode {
  mode: string;
  stored?: string;
  modes: { id: string; name: string; description: string }[];
  overriddenBy?: string;
  lock?: string;
  /** Why some modes are not on offer. */
  limit?: string;
  /** Why no chat starts in the mode that is in force. */
  problem?: string;
}

export type RuleList = "always_allow" | "ask_before" | "never_allow" | "deny";

export interface Rule {
  list: RuleList;
  rule: string;
  project?: string;
}

export interface ListedRule extends Rule {
  file: string;
  isOwn: boolean;
}

type InFolder = { cwd: string };

export interface SetupMethods {
  "_agent/providers": [InFolder, { providers: Provider[]; modelLock?: string }];
  "_agent/providers/needed": [Nothing, { step?: SetupStep }];
  "_agent/providers/review": [Trial & { model?: string }, { movedSecrets: string[]; overridden: Override[] }];
  "_agent/providers/models": [Trial, { models: string[] }];
  "_agent/providers/test": [Trial & { model: string }, unknown];
  "_agent/providers/set": [Trial & { model: string; force: boolean }, Stored];
  "_agent/providers/forget": [InFolder & { provider: string; keys: string[] }, Stored];
  "_agent/providers/login": [Partial<Trial>, unknown];
  "_agent/providers/login/cancel": [Nothing, unknown];
  "_agent/providers/logout": [{ provider: string }, { wasSignedIn: boolean }];
  "_agent/mode": [InFolder, DefaultMode];
  "_agent/mode/set": [{ mode: string | null }, unknown];
  "_agent/rules": [InFolder, { rules: ListedRule[]; project: string; builtIn: string[] }];
  "_agent/rules/add": [InFolder & Rule, unknown];
  "_agent/rules/remove": [Rule, { wasThere: boolean }];
}
