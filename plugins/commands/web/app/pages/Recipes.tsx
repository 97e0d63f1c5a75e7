import { BookOpen, ChevronRight } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Values } from "../protocol/common";
import type { Recipe } from "../protocol/recipes";
import { call, info } from "../state/agent";
import { go, href } from "../state/route";
import { folder } from "../state/sessions";
import { startRecipe } from "../state/shown";
import { Empty, Field, Loaded, Problem, Verbatim } from "../ui/controls";
import { Dialog, FormDialog } from "../ui/Dialog";
import { FolderButton } from "../ui/FolderChooser";
import { label, revealed, shortPath } from "../ui/format";
import { useLoad, useTitle } from "../ui/hooks";
import { Page } from "../ui/Page";
import { Parameters, valuesOf } from "./Parameters";

export function WorkingFolder() {
  function choose(path: string) {
    folder.value = path;
  }
  return <FolderButton path={folder.value} onChoose={choose} />;
}

export function RecipesPage({ chosen }: { chosen: string }) {
  const list = useLoad(() => call("_agent/recipes", { cwd: folder.value }), [folder.value]);
  function openLink(event: SubmitEvent) {
    event.preventDefault();
    go("recipes", String(new FormData(event.target as HTMLFormElement).get("link")).trim());
  }
  return (
    <Page
      title="Recipes"
      intro="A recipe is a task written down once, to run again or to share."
      tools={<WorkingFolder />}
    >
      <Loaded from={list}>
        {({ recipes }) =>
          recipes.length ? (
            <div class="list">
              {recipes.map(({ name, path, title, description }) => (
                <a key={path} class="row" href={href("recipes", path)}>
                  <span class="grow">
                    <b>{title || name}</b> <small>{description}</small>
                  </span>
                  <ChevronRight />
                </a>
              ))}
            </div>
          ) : (
            <Empty icon={BookOpen}>No recipes yet. Those saved in the working folder are listed here.</Empty>
          )
        }
      </Loaded>
      <form onSubmit={openLink}>
        <Field label="Open a recipe's link">
          {(control) => (
            <div class="row">
              <input {...control} class="grow" name="link" required placeholder={`${info.value.name}://recipe?…`} />
              <button type="submit">Open</button>
            </div>
          )}
        </Field>
      </form>
      {chosen && <StartRecipe key={chosen} source={chosen} />}
    </Page>
  );
}

function StartRecipe({ source }: { source: string }) {
  const cwd = folder.value;
  const { value: recipe, error } = useLoad(() => call("_agent/recipes/get", { cwd, recipe: source }));
  const [values, setValues] = useState<Values>();
  useTitle(recipe?.title ?? "Recipes");
  const close = () => go("recipes", "", "replaceState");
  if (error) {
    return (
      <Dialog title="This recipe cannot be opened" onClose={close}>
        <Problem text={error} />
      </Dialog>
    );
  }
  if (!recipe) return null;

  const submit = (form: FormData) =>
    startRecipe(cwd, recipe.title, { recipe: source, values: valuesOf(form), consent: form.has("consent") });

  return (
    <FormDialog title={recipe.title} verb="Start" wide={recipe.needsConsent} onSubmit={submit} onClose={close}>
      <p class="hint">{recipe.description}</p>
      <Parameters recipe={recipe} onInput={setValues} />
      {recipe.needsConsent && <Consent cwd={cwd} source={source} recipe={recipe} values={values} />}
      <small>It works in {shortPath(cwd)}.</small>
    </FormDialog>
  );
}

interface ConsentProps {
  cwd: string;
  source: string;
  /** As it is before any value has been typed. */
  recipe: Recipe;
  values?: Values;
}

/** Shows the recipe as these values make it. Changing one takes the consent back. */
function Consent({ cwd, source, recipe, values }: ConsentProps) {
  const shown = useLoad(
    async () => values && { values, recipe: await call("_agent/recipes/get", { cwd, recipe: source, values }) },
    [values],
  );
  const { instructions, prompt, starts } = shown.value?.recipe ?? recipe;
  const isCurrent = shown.value?.values === values;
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
        <input key={JSON.stringify(values)} type="checkbox" name="consent" required disabled={!isCurrent} /> I trust
        this recipe to run on my computer
      </label>
    </>
  );
}
