import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, test } from "node:test";
import { App, launch } from "./support/app";
import { Home } from "./support/home";
import { emptyOptions, fitsPhone, OPTIONS, shows, WEEKLY } from "./support/recipes";

const browser = await launch();
after(() => browser.close());

test("a recipe runs from its form, and from a link after consent", async (t) => {
  const home = (await Home.make(t)).configure();
  home.write("work/weekly.yaml", WEEKLY);
  home.model.reply("A good week.").reply("A linked week.");
  const app = await App.open(t, browser, home);
  await app.box.waitFor();
  await app.visit("Recipes");
  await app.visit(/^Weekly report Sums/);
  await app.field("Team").fill("Sales: North");
  await app.field("Tone").selectOption("warm");
  await app.look("recipe-form");
  await app.click("Start");
  await app.hears("A good week.");
  assert.match(home.model.heard, /Report on Sales: North in a warm tone, over 7 days/);

  await app.visit("Recipes");
  await app.visit(/^Weekly report Sums/);
  await shows(app, { Team: "" });
  await app.click("Cancel");
  await app.field("Open a recipe's link").fill(await home.run(["recipe", "deeplink", "weekly", "-p", "team=Support"]));
  await app.click("Open");
  const consent = app.page.getByRole("checkbox", { name: /I trust/ });
  await consent.check();
  await app.field("Tone").selectOption("warm");
  await app.sees("Report on Support in a warm tone");
  await app.click("Start");
  await app.look("recipe-consent");
  assert.equal(home.model.requests.length, 1);

  await consent.check();
  await app.page.goto(`${app.page.url()}&consent=on&form.consent=on`);
  await app.page.reload();
  await app.sees("Report on Support in a warm tone");
  assert.equal(await consent.isChecked(), false);
  await consent.check();
  await app.click("Start");
  await app.hears("A linked week.");
  assert.equal(home.model.requests.length, 2);
});

test("the folder, the open recipe and its values last through Back and a reload", async (t) => {
  const home = (await Home.make(t)).configure();
  const more = "  - {key: api_token, requirement: optional}\n  - {key: notes, requirement: optional}\n";
  home.write("beta/weekly.yaml", WEEKLY.replace("days.", "days. {{ api_token | length }} {{ notes }}") + more);
  home.model.reply({ tool: "shell", input: { command: "touch made" } }).reply("Made.");
  const app = await App.open(t, browser, home);
  await app.box.waitFor();
  await app.visit("Recipes");
  await app.chooseFolder(home.path("beta"));
  await app.visit("Settings");
  await app.visit("Recipes");
  await app.visit(/^Weekly report Sums/);
  const texts = { "Api token (optional)": "hunter2", "Notes (optional)": "Long text. ".repeat(500), Team: "R&D = #1" };
  for (const [label, text] of Object.entries(texts)) await app.field(label).fill(text);
  await app.field("Tone").selectOption("warm");
  await app.field("Days (optional)").fill("3");
  const typed = { ...texts, Tone: "warm", "Days (optional)": "3" };
  await app.page.reload();
  await shows(app, typed);
  assert.doesNotMatch(app.page.url(), /hunter2|Long/);
  const other = await app.anotherTab();
  await shows(other, { Team: "R&D = #1", Tone: "warm", "Api token (optional)": "" });
  await other.sees("It works in ~/beta.");
  await other.page.close();

  await app.page.goBack();
  await app.page.getByRole("dialog").waitFor({ state: "detached" });
  await app.page.goForward();
  await shows(app, typed);
  // A new chat makes its own folder the tab's.
  await app.page.keyboard.press("Control+Shift+O");
  await app.chooseFolder(home.path("work"));
  await app.button("Folder: work").waitFor();
  await app.page.goBack();
  await app.page.reload();
  await shows(app, typed);
  assert.equal(home.model.requests.length, 0);
  await app.click("Start");
  await app.hears("Made.");
  assert.match(home.model.heard, /Report on R&D = #1 in a warm tone, over 3 days. 7 Long text/);
  assert.deepEqual([existsSync(home.path("beta/made")), existsSync(home.path("work/made"))], [true, false]);
  assert.doesNotMatch(await app.page.evaluate<string>("JSON.stringify(sessionStorage)"), /hunter2/);
});

test("an optional field sends its default if it is left, and nothing if it is emptied", async (t) => {
  const home = (await Home.make(t)).configure();
  home.write("work/options.yaml", OPTIONS);
  home.model.reply("Full.").reply("Empty.");
  const app = await App.open(t, browser, home);
  await app.visit("Recipes");
  await app.visit(/^Options Has/);
  await shows(app, { "Since (optional)": "yesterday", "Loud (optional)": "true" });
  await app.click("Start");
  await app.hears("Full.");
  assert.match(home.model.heard, /Got <hello\|7\|2027-01-31\|true\|warm\|\|yesterday>/);

  await app.visit("Recipes");
  await app.visit(/^Options Has/);
  await emptyOptions(app);
  await app.page.reload();
  await app.click("Start");
  await app.hears("Empty.");
  assert.match(home.model.heard, /Got <\|{6}yesterday>/);
});

test("a recipe with a mistake is listed with its file, line and cause, until it is mended", async (t) => {
  const home = (await Home.make(t)).configure();
  home.write("work/weekly.yaml", WEEKLY);
  home.write("work/daily.yaml", WEEKLY.replace("Weekly", "Daily").replace("{{ team }}", "{{ teem }}"));
  home.write("work/.brant/recipes/torn.yaml", "title: Torn\ndescription: [unclosed\nprompt: Go\n");
  const app = await App.open(t, browser, home);
  await app.visit("Recipes");
  const mistakes = app.page.getByRole("region", { name: "Recipes with mistakes" }).getByRole("listitem");
  await mistakes.filter({ hasText: /~\/work\/daily.yaml.*Line 3: .*teem.*did you mean `team`/ }).waitFor();
  await mistakes.filter({ hasText: /recipes\/torn.yaml.*Line \d/ }).waitFor();
  await app.look("recipes");
  await fitsPhone(app);

  home.write("work/daily.yaml", WEEKLY.replace("Weekly", "Daily"));
  await app.page.evaluate("dispatchEvent(new Event('focus'))");
  await app.page.getByRole("link", { name: /^Daily report/ }).waitFor();
  assert.equal(await mistakes.count(), 1);
});
