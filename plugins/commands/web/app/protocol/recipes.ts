// Recipes and schedules.
import type { InFolder, Nothing, Values } from "./common";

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

export type ScheduleAction = "pause" | "resume" | "run" | "stop" | "remove";

export interface RecipeMethods {
  "_agent/recipes": [InFolder, { recipes: { name: string; path: string; title: string; description: string }[] }];
  "_agent/recipes/get": [InFolder & { recipe: string; values?: Values }, Recipe];
  "_agent/schedules": [Nothing, { hasScheduler: boolean; schedules: Schedule[] }];
  "_agent/schedules/add": [InFolder & { id: string; cron: string; recipe: string; values: Values }, unknown];
  "_agent/schedules/change": [{ id: string; action: ScheduleAction }, unknown];
  "_agent/schedules/runs": [{ id: string }, { runs: Run[] }];
}
