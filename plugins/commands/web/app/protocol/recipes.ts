// Recipes and schedules.
import type { InFolder, Nothing, Values } from "./common";

export interface Parameter {
  key: string;
  input_type: "string" | "number" | "boolean" | "date" | "file" | "select";
  requirement: "required" | "optional" | "user_prompt";
  description: string;
  default?: string;
  options?: string[];
  secret?: boolean;
}

export interface ListedRecipe {
  name: string;
  path: string;
  title: string;
  description: string;
}

export interface BrokenRecipe {
  name: string;
  path: string;
  problems: { file: string; line?: number; message: string }[];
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
  digest: string;
}

export interface RecipeChoice {
  recipe: string;
  values: Values;
  /** The digest of the recipe that the user has agreed to. */
  consent?: string;
}

export interface Run {
  began: string;
  outcome: string;
  reason: string;
  session_id?: string;
}

/** The copy that a schedule runs. */
export interface ScheduledRecipe {
  title: string;
  parameters: Parameter[];
  values: Values;
  /** The keys whose values are secrets, and are left out of `values`. */
  hidden: string[];
  /** How the recipe's file compares with the copy. */
  file: "same" | "changed" | "gone";
}

export interface Schedule {
  id: string;
  cron: string;
  time_zone?: string;
  working_dir: string;
  paused: boolean;
  next_run?: string;
  last_run?: Run;
  running?: Run;
  source: string;
  recipe: ScheduledRecipe;
  error?: string;
}

/** What is left out stays as it is. */
export interface ScheduleEdit {
  cron?: string;
  timeZone?: string;
  cwd?: string;
  values?: Values;
  renewCopy?: boolean;
}

export type ScheduleAction = "pause" | "resume" | "run" | "stop" | "remove";

export interface RecipeMethods {
  "_agent/recipes": [InFolder, { recipes: ListedRecipe[]; broken: BrokenRecipe[] }];
  "_agent/recipes/get": [InFolder & { recipe: string; values?: Values }, Recipe];
  "_agent/schedules": [Nothing, { hasScheduler: boolean; schedules: Schedule[] }];
  "_agent/schedules/add": [
    InFolder & { id: string; cron: string; timeZone: string; recipe: string; values: Values },
    unknown,
  ];
  "_agent/schedules/edit": [ScheduleEdit & { id: string }, unknown];
  "_agent/schedules/zones": [Nothing, { zones: string[] }];
  "_agent/schedules/change": [{ id: string; action: ScheduleAction }, unknown];
  "_agent/schedules/runs": [{ id: string }, { runs: Run[] }];
}
