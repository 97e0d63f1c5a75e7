import type { Values } from "../../protocol/common";
import type { Recipe } from "../../protocol/recipes";
import { call } from "../../state/agent";
import { go, route } from "../../state/route";
import { startRecipe } from "../../state/shown";
import { Problem, Verbatim } from "../../ui/controls";
import { Dialog, FormDialog } from "../../ui/Dialog";
import { label, revealed, shortPath } from "../../ui/format";
import { useLoad, useTitle } from "../../ui/hooks";
import { Parameters, valuesOf } from "./Parameters";
import { useTyped } from "./typed";

interface Props {
  cwd: string;
  /** A name, a file or a link. */
  source: string;
}

export function StartRecipe({ cwd, source }: Props) {
  const { value: recipe, error } = useLoad(() => call("_agent/recipes/get", { cwd, recipe: source }));
  const typed = useTyped("recipe", cwd, source);
  useTitle(recipe?.title ?? "Recipes");
  const leave = () => go("recipes", "", "replaceState", { cwd });
  if (error) {
    return (
      <Dialog title="This recipe cannot be opened" onClose={leave}>
        <Problem text={error} />
      </Dialog>
    );
  }
  if (!recipe) return null;
  const { title, parameters, needsConsent, digest } = recipe;
  const values = valuesOf(typed, parameters);

  async function start(form: FormData) {
    await startRecipe(cwd, title, { recipe: source, values, consent: form.has("consent") ? digest : undefined });
    if (route.value.page === "new" || route.value.page === "chat") typed.forget();
  }

  function cancel() {
    typed.forget();
    leave();
  }

  return (
    <FormDialog title={title} verb="Start" wide={needsConsent} onSubmit={start} onClose={cancel}>
      <p class="hint">{recipe.description}</p>
      <Parameters parameters={parameters} values={recipe.values} typed={typed} />
      {needsConsent && <Consent cwd={cwd} source={source} recipe={recipe} values={values} />}
      <small>It works in {revealed(shortPath(cwd))}.</small>
    </FormDialog>
  );
}

interface ConsentProps extends Props {
  /** As it is before any value has been typed. */
  recipe: Recipe;
  values: Values;
}

/** Shows the recipe as these values make it. Changing one takes the consent back. */
function Consent({ cwd, source, recipe, values }: ConsentProps) {
  const asked = JSON.stringify(values);
  const isUntouched = !Object.keys(values).length;
  const shown = useLoad(async () => {
    if (!isUntouched) return { asked, recipe: await call("_agent/recipes/get", { cwd, recipe: source, values }) };
  }, [asked]);
  const { instructions, prompt, starts } = (!isUntouched && shown.value?.recipe) || recipe;
  const isCurrent = isUntouched || shown.value?.asked === asked;
  return (
    <>
      <p class="caution">This recipe comes from elsewhere. Read what it says and starts before you run it.</p>
      <Problem text={shown.error} />
      {[["instructions", instructions], ["task", prompt], ...starts].map(
        ([kind = "", text], place) =>
          text && (
            <div key={place} class="field">
              <b>{label(kind)}</b>
              <Verbatim>{revealed(text)}</Verbatim>
            </div>
          ),
      )}
      <label class="row">
        <input key={asked} type="checkbox" name="consent" required disabled={!isCurrent} /> I trust this recipe to run
        on my computer
      </label>
    </>
  );
}
