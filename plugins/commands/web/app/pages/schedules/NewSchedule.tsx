import { useLayoutEffect } from "preact/hooks";
import { call } from "../../state/agent";
import { Field, Loaded, Problem } from "../../ui/controls";
import { FormDialog } from "../../ui/Dialog";
import { useLoad } from "../../ui/hooks";
import { useFilesRevision } from "../recipes/files";
import { chooseFolder } from "../recipes/folder";
import { Parameters, VALUE_PREFIX, valuesOf } from "../recipes/Parameters";
import { bind, useTyped } from "../recipes/typed";
import { closeDialog } from "./dialog";
import { cronOf, useZones, When } from "./When";
import { Where } from "./Where";

const USUAL_CRON = "0 9 * * *";

export function NewSchedule({ cwd }: { cwd: string }) {
  const typed = useTyped("new schedule");
  const zones = useZones();
  const revision = useFilesRevision();
  const list = useLoad(async () => ({ cwd, ...(await call("_agent/recipes", { cwd })) }), [cwd, revision]);
  const listed = list.value?.cwd === cwd ? list.value.recipes : [];
  // What was typed for one recipe must not pass to another, if that one is gone or the folder has changed.
  const path = listed.find(({ name }) => name === typed.fields.recipe)?.path;
  // A deferred effect could come after the user has chosen, and undo that.
  useLayoutEffect(() => {
    if (typed.fields.recipe === undefined && listed[0]) typed.settle("recipe", listed[0].name);
  }, [listed[0]?.name]);
  const opened = useLoad(
    async () => (path ? { path, ...(await call("_agent/recipes/get", { cwd, recipe: path })) } : undefined),
    [path, revision],
  );
  const recipe = opened.value?.path === path ? opened.value : undefined;

  function chooseRecipe(name: string) {
    typed.forget(VALUE_PREFIX);
    typed.settle("recipe", name);
  }

  function close() {
    typed.forget();
    closeDialog();
  }

  async function add() {
    if (!recipe) return;
    await call("_agent/schedules/add", {
      id: (typed.fields.name ?? "").trim(),
      cron: cronOf(typed, USUAL_CRON),
      timeZone: typed.fields.zone ?? zones.own,
      cwd,
      recipe: recipe.path,
      values: valuesOf(typed, recipe.parameters),
    });
    close();
  }

  return (
    <FormDialog title="New schedule" verb="Add" disabled={!recipe || !zones.all} onSubmit={add} onClose={close}>
      <Field label="Name">{(control) => <input {...control} {...bind(typed, "name", "")} required />}</Field>
      <When typed={typed} cron={USUAL_CRON} zone={zones.own} zones={zones.all} />
      <Where cwd={cwd} onChoose={chooseFolder} />
      <Loaded from={list}>
        {({ recipes, broken }) => (
          <Field label="Recipe" hint={hintFor(recipes.length, broken.length)}>
            {(control) => (
              <select
                {...control}
                value={recipes.find((it) => it.path === path)?.name ?? ""}
                onChange={(event) => chooseRecipe(event.currentTarget.value)}
              >
                {!path && <option value="">Choose one…</option>}
                {recipes.map(({ name, title }) => (
                  <option key={name} value={name}>
                    {title || name}
                  </option>
                ))}
              </select>
            )}
          </Field>
        )}
      </Loaded>
      <Problem text={opened.error} />
      {recipe && <Parameters key={path} parameters={recipe.parameters} values={recipe.values} typed={typed} />}
    </FormDialog>
  );
}

function hintFor(usable: number, broken: number) {
  const hint = usable ? "The schedule keeps a copy of it, as it is now." : "This folder has no recipe to run.";
  return broken ? `${hint} Those with mistakes are left out; Recipes shows why.` : hint;
}
