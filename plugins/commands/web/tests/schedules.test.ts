import assert from "node:assert/strict";
import { after, test } from "node:test";
import { App, launch } from "./support/app";
import { type Cleanup, Home } from "./support/home";
import { gate } from "./support/model";
import { emptyOptions, fitsPhone, OPTIONS, shows, WEEKLY } from "./support/recipes";

const browser = await launch();
after(() => browser.close());

const stored = async (home: Home) => JSON.parse(await home.run(["schedule", "list", "--format", "json"]))[0];
const runs = async (home: Home) => JSON.parse(await home.run(["schedule", "runs", "--id", "Job", "--format", "json"]));
const dialogCloses = (app: App) => app.page.getByRole("dialog").waitFor({ state: "detached" });

/** The page, and a schedule that is added in a terminal once the page is open. */
async function withSchedule(t: Cleanup, cron: string) {
  const home = (await Home.make(t)).configure();
  home.write("work/weekly.yaml", WEEKLY);
  const app = await App.open(t, browser, home);
  await app.visit("Schedules");
  await app.sees("Nothing is scheduled");
  const values = ["--params", "team=Design", "--params", "tone=plain"];
  const more = ["--cron", cron, "--time-zone", "Asia/Tokyo", "--catch-up", ...values];
  await home.run(["schedule", "add", "--id", "Job", "--recipe-source", "weekly", ...more]);
  await app.sees("Team: Design");
  return { home, app };
}

test("a new schedule keeps its folder and fields over a reload, and has the browser's time zone", async (t) => {
  const home = (await Home.make(t)).configure();
  home.write("beta/options.yaml", OPTIONS);
  home.write("beta/weekly.yaml", WEEKLY);
  home.write("beta/.brant/config.yaml", "mode: approve\n");
  home.model.reply("A scheduled week.");
  const app = await App.open(t, browser, home);
  const devtools = await app.page.context().newCDPSession(app.page);
  await devtools.send("Emulation.setTimezoneOverride", { timezoneId: "Asia/Kolkata" });
  await app.visit("Schedules");
  await app.click("New schedule");
  await app.field("Name").fill("Friday report");
  await app.chooseFolder(home.path("beta"));
  await app.field("Recipe").selectOption("Weekly report");
  await app.field("Team").fill("Design");
  await app.field("Tone").selectOption("plain");
  await app.field("Repeat").selectOption("Every Friday");
  await app.field("Time").fill("16:30");
  await app.page.reload();
  await shows(app, { Name: "Friday report", Recipe: "weekly", Team: "Design", Tone: "plain", Time: "16:30" });
  await app.field("Time zone").locator("option", { hasText: "America/New York" }).waitFor({ state: "attached" });
  await app.sees("This folder has settings of its own");
  await app.look("schedule-form");
  await fitsPhone(app);
  await app.click("Review");
  await app.click("Trust them");
  await app.button("Review").waitFor({ state: "detached" });
  assert.equal(await stored(home), undefined);

  await app.button("Add").dblclick();
  await dialogCloses(app);
  await app.button("Pause").dblclick();
  await app.button("Resume").waitFor();
  const { cron, paused, time_zone, working_dir, safety } = await stored(home);
  assert.deepEqual([cron, paused, working_dir, safety.mode], ["30 16 * * FRI", true, home.path("beta"), "approve"]);
  assert.match(time_zone, /^Asia\/(Kolkata|Calcutta)$/);
  for (const text of ["Weekly report", "It runs a copy of ~/beta/weekly.yaml", "Team: Design", "Days: 7"]) {
    await app.sees(text);
  }
  await app.click("Run now");
  await app.sees("Succeeded");
  await app.look("schedules");
  await fitsPhone(app);
  await app.click("Past runs");
  await app.visit("Open the chat");
  await app.hears("A scheduled week.");
  await app.page.goBack();
  await app.page.getByRole("dialog", { name: "Runs of Friday report" }).waitFor();
});

test("a recipe that is chosen as soon as the list shows is not replaced by the first", async (t) => {
  const home = (await Home.make(t)).configure();
  home.write("work/options.yaml", OPTIONS);
  home.write("work/weekly.yaml", WEEKLY);
  const app = await App.open(t, browser, home);
  await app.visit("Schedules");
  await app.page.evaluate(() => {
    const observer = new MutationObserver(() => {
      const select = document.querySelector("option[value=weekly]")?.closest("select");
      if (!select) return;
      observer.disconnect();
      select.value = "weekly";
      select.dispatchEvent(new Event("change"));
    });
    observer.observe(document.body, { childList: true, subtree: true });
  });
  await app.click("New schedule");
  await app.field("Team").fill("Design");
  await shows(app, { Recipe: "weekly", Team: "Design" });
});

test("a schedule sends emptied fields as empty, and says that a date never comes", async (t) => {
  const home = (await Home.make(t)).configure();
  home.write("work/options.yaml", OPTIONS);
  home.model.reply("Done.");
  const app = await App.open(t, browser, home);
  await app.visit("Schedules");
  await app.click("New schedule");
  await app.field("Name").fill("Job");
  await emptyOptions(app);
  await app.field("Repeat").selectOption("Other…");
  await app.field("Cron expression").fill("0 9 30 2 *");
  await app.click("Add");
  await app.sees("`0 9 30 2 *` never comes");
  await app.field("Cron expression").fill("0 9 29 2 *");
  await app.click("Add");
  await app.click("Run now");
  await app.sees("Succeeded");
  assert.match(home.model.heard, /Got <\|{6}yesterday>/);
});

test("Edit changes what was touched, and nothing else", async (t) => {
  const { home, app } = await withSchedule(t, "15 0/20 9 29 2 *");
  home.model.reply("First.").reply("Second.");
  const before = await stored(home);
  home.write("work/weekly.yaml", `${WEEKLY.replace("Report on", "Tell {{ reader }} of")}  - {key: reader}\n`);
  await app.click("Edit");
  await shows(app, { "Cron expression": "15 0/20 9 29 2 *", "Time zone": "Asia/Tokyo", Team: "Design" });
  await app.click("Save");
  await dialogCloses(app);
  assert.deepEqual(await stored(home), before);
  await app.sees("The file has changed since");
  await app.click("Pause");
  await app.click("Run now");
  await app.sees("Succeeded");
  assert.match(home.model.heard, /Report on Design in a plain tone, over 7 days/);

  home.write("beta/readme.txt", "");
  await app.click("Edit");
  const renew = app.field("Use the recipe's current text");
  await app.page.goto(`${app.page.url()}&form.consent.renew=yes`);
  await app.page.reload();
  assert.equal(await renew.isChecked(), false);
  await app.field("Repeat").selectOption("Every Monday");
  await app.field("Time").fill("07:05");
  await app.field("Time zone").selectOption("Europe/Paris");
  await app.chooseFolder(home.path("beta"));
  await renew.check();
  await app.field("Reader").fill("Ann");
  await app.field("Days (optional)").fill("");
  await app.page.reload();
  await shows(app, { Reader: "Ann", Time: "07:05" });
  await app.look("schedule-edit");
  await app.click("Save");
  await dialogCloses(app);
  const edited = await stored(home);
  const changes = { cron: "5 7 * * MON", time_zone: "Europe/Paris", working_dir: home.path("beta") };
  assert.deepEqual(edited, { ...before, ...changes, paused: true, next_run: null, last_run: (await runs(home))[0] });
  await home.run(["schedule", "run-now", "--id", "Job"]);
  assert.match(home.model.heard, /Tell Ann of Design in a plain tone, over {2}days/);
  assert.equal((await runs(home)).length, 2);

  await app.click("Edit");
  await shows(app, { Repeat: "* * MON", Time: "07:05", "Days (optional)": "" });
  await home.run(["schedule", "remove", "--id", "Job"]);
  await app.sees("This schedule is gone");
});

test("a double click starts one run, which can be watched and stopped", async (t) => {
  const { home, app } = await withSchedule(t, "0 9 29 2 *");
  const { passed, open } = gate();
  home.model.reply(passed, "A watched week.").reply(gate().passed);
  await app.button("Run now").dblclick();
  await app.sees("Running since");
  await app.look("schedule-running");
  await app.click("Past runs");
  await app.page.getByRole("link", { name: "Open the chat" }).waitFor();
  await app.look("schedule-runs");
  await app.visit("Open the chat");
  await app.sees("You can only read this chat for now");
  await app.conversation.getByText("Report on Design").waitFor();
  open();
  await app.hears("A watched week.");

  await app.visit("Schedules");
  await app.click("Run now");
  await app.page.getByRole("link", { name: "Watch it" }).waitFor();
  await app.click("Stop");
  await app.sees("Interrupted");
  assert.deepEqual(
    (await runs(home)).map((run: { outcome: string }) => run.outcome),
    ["interrupted", "succeeded"],
  );
  await app.click("Remove");
  await app.click("Remove");
  await app.sees("Nothing is scheduled");
});
