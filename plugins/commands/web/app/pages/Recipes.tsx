import { BookOpen, ChevronRight } from "lucide-preact";
import type { ListedRecipe } from "../protocol/recipes";
import { call, info } from "../state/agent";
import { go, href } from "../state/route";
import { Empty, Field, Loaded } from "../ui/controls";
import { FolderButton } from "../ui/FolderChooser";
import { useLoad } from "../ui/hooks";
import { Page } from "../ui/Page";
import { Broken } from "./recipes/Broken";
import { useFilesRevision } from "./recipes/files";
import { chooseFolder, useFolder } from "./recipes/folder";
import { StartRecipe } from "./recipes/StartRecipe";

export function RecipesPage({ chosen }: { chosen: string }) {
  const cwd = useFolder();
  const list = useLoad(() => call("_agent/recipes", { cwd }), [cwd, useFilesRevision()]);
  function openLink(event: SubmitEvent) {
    event.preventDefault();
    const link = String(new FormData(event.target as HTMLFormElement).get("link")).trim();
    go("recipes", link, "pushState", { cwd });
  }
  return (
    <Page
      title="Recipes"
      intro="A recipe is a task written down once, to run again or to share."
      tools={<FolderButton path={cwd} onChoose={chooseFolder} />}
    >
      <Loaded from={list}>
        {({ recipes, broken }) => (
          <>
            {recipes.length > 0 && <List cwd={cwd} recipes={recipes} />}
            {!recipes.length && !broken.length && (
              <Empty icon={BookOpen}>No recipes yet. Those saved in the working folder are listed here.</Empty>
            )}
            <Broken recipes={broken} />
          </>
        )}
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
      {chosen && <StartRecipe key={`${cwd}\n${chosen}`} cwd={cwd} source={chosen} />}
    </Page>
  );
}

function List({ cwd, recipes }: { cwd: string; recipes: ListedRecipe[] }) {
  return (
    <div class="list">
      {recipes.map(({ name, path, title, description }) => (
        <a key={path} class="row" href={href("recipes", path, { cwd })}>
          <span class="grow">
            <b>{title || name}</b> <small>{description}</small>
          </span>
          <ChevronRight />
        </a>
      ))}
    </div>
  );
}
