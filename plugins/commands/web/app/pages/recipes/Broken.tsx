import type { BrokenRecipe } from "../../protocol/recipes";
import { baseName, shortPath } from "../../ui/format";

/** The recipes that cannot run, and why. */
export function Broken({ recipes }: { recipes: BrokenRecipe[] }) {
  if (!recipes.length) return null;
  return (
    <section class="stack" aria-labelledby="broken-recipes">
      <h2 id="broken-recipes">Recipes with mistakes</h2>
      <ul class="list">
        {recipes.map(({ path, problems }) => (
          <li key={path} class="broken-recipe">
            <b>{baseName(path)}</b>
            <small>{shortPath(path)}</small>
            {problems.map(({ file, line, message }, place) => {
              const where = [file !== path && shortPath(file), line && `Line ${line}`].filter(Boolean).join(", ");
              return (
                <p key={place} class="problem">
                  {where ? `${where}: ${message}` : message}
                </p>
              );
            })}
          </li>
        ))}
      </ul>
    </section>
  );
}
