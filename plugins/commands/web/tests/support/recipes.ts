// Recipes for the tests of Recipes and Schedules.
import assert from "node:assert/strict";
import type { App } from "./app";
import { eventually } from "./home";

export const WEEKLY = `title: Weekly report
description: Sums up a team's week
prompt: Report on {{ team }} in a {{ tone }} tone, over {{ days }} days.
parameters:
  - {key: team, input_type: string, requirement: required, description: Whose week it is}
  - {key: tone, input_type: select, requirement: required, description: How it reads, options: [plain, warm]}
  - {key: days, input_type: number, requirement: optional, description: How far back, default: 7}
`;

/** An optional parameter of each type. */
export const OPTIONS = `title: Options
description: Has a default for everything
prompt: "Got <{{ note }}|{{ count }}|{{ day }}|{{ loud }}|{{ tone }}|{{ extra }}|{{ since }}>"
parameters:
  - {key: note, input_type: string, default: hello}
  - {key: count, input_type: number, default: 7}
  - {key: day, input_type: date, default: 2027-01-31}
  - {key: loud, input_type: boolean, default: true}
  - {key: tone, input_type: select, options: [plain, warm], default: warm}
  - {key: extra, input_type: file, requirement: optional}
  - {key: since, input_type: date, default: yesterday}
`;

/** Empties each field of OPTIONS but the last, whose default no date field can hold. */
export async function emptyOptions(app: App) {
  await app.field("Extra (optional)").fill("notes.txt");
  for (const name of ["Note", "Count", "Day", "Extra"]) await app.field(`${name} (optional)`).fill("");
  for (const name of ["Loud", "Tone"]) await app.field(`${name} (optional)`).selectOption("None");
}

/** Waits until the fields with these labels have these values. */
export async function shows(app: App, values: Record<string, string>) {
  await eventually(async () => {
    for (const [label, value] of Object.entries(values))
      assert.equal(await app.field(label).inputValue(), value, label);
    return true;
  });
}

/** Fails if a heading or a button is cut short, or runs over, on a phone. */
export async function fitsPhone(app: App) {
  const size = app.page.viewportSize() ?? undefined;
  await app.page.setViewportSize({ width: 340, height: 700 });
  const cut = await app.page
    .locator("main :is(h1, h2, button, button span)")
    .evaluateAll((all) =>
      all.filter((it) => it.clientWidth && it.scrollWidth > it.clientWidth + 1).map((it) => it.textContent),
    );
  assert.deepEqual(cut, []);
  if (size) await app.page.setViewportSize(size);
}
