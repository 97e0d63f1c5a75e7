// Random walks through the screens, with reloads and restarts. Each chat must be as the user left it.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { App, launch } from "./support/app";
import { Home } from "./support/home";
import { Random } from "./support/random";

const browser = await launch();
after(() => browser.close());

const STEPS = 40;
const MODES = ["Auto", "Approve", "Smart approve", "Accept edits", "Chat"];
const PAGES = ["Recipes", "Schedules", "Extensions", "Plugins", "Settings"];

/** What the user believes of one chat. A new one has no name, and no folder of its own until it is chosen or typed in. */
interface Belief {
  name?: string;
  folder?: string;
  mode: string;
  model: string;
  draft: string;
}

const untouched = (): Belief => ({ mode: "Auto", model: "test-model", draft: "" });

class Walk {
  private fresh = untouched();
  private shown = this.fresh;
  private readonly begun: Belief[] = [];
  private lastFolder = "work";
  private count = 0;

  constructor(
    private readonly app: App,
    private readonly home: Home,
    private readonly random: Random,
  ) {}

  readonly steps: Record<string, () => Promise<unknown>> = {
    mode: () => {
      this.chosen().mode = this.random.pick(MODES);
      return this.app.chooseMode(this.shown.mode);
    },
    model: () => {
      this.chosen().model = this.shown.model === "test-model" ? "other-model" : "test-model";
      return this.app.chooseModel(this.shown.model);
    },
    folder: () => {
      const folder = this.random.pick(["work", "alpha", "beta"]);
      this.shown = Object.assign(this.fresh, { folder });
      return this.app.chooseFolder(this.home.path(folder));
    },
    type: () => this.type(),
    typeAndReload: () => this.type().then(() => this.app.page.reload()),
    send: () => this.send(),
    reload: () => this.app.page.reload(),
    pageAndBack: async () => {
      await this.visitPage();
      await this.app.page.goBack();
    },
    pageAndReloadAndBack: async () => {
      await this.visitPage();
      await this.app.page.reload();
      await this.app.page.goBack();
    },
    anotherChat: () => this.goTo(this.random.pick([this.fresh, ...this.begun])),
    pageAndAnotherChat: () => this.visitPage().then(() => this.goTo(this.random.pick([this.fresh, ...this.begun]))),
    restart: async () => {
      await this.app.restart(this.home);
      [this.shown, this.lastFolder] = [this.fresh, "work"];
    },
  };

  async check() {
    const { name = "New chat", folder = this.lastFolder, mode, model, draft } = this.shown;
    await this.app.page.getByRole("heading", { name, level: 1, exact: true }).waitFor();
    for (const label of [`Folder: ${folder}`, `Mode: ${mode}`, `Model: ${model}`])
      await this.app.button(label).waitFor();
    await this.app.holds(draft);
    this.lastFolder = folder;
  }

  private chosen() {
    this.shown.folder ??= this.lastFolder;
    return this.shown;
  }

  private type() {
    this.chosen().draft = `Thought ${++this.count} é 東京`;
    return this.app.box.fill(this.shown.draft);
  }

  private async send() {
    await this.type();
    const answer = `Answer ${this.count}.`;
    this.home.model.reply(answer);
    await this.app.click("Send");
    await this.app.hears(answer);
    const request = this.home.model.requests.at(-1);
    assert.equal(request?.model, this.shown.model);
    assert.ok(this.home.model.heard.includes(this.home.path(this.shown.folder ?? "")));
    if (this.shown === this.fresh) {
      this.begun.push(Object.assign(this.shown, { name: this.shown.draft }));
      this.fresh = untouched();
    }
    this.shown.draft = "";
  }

  private async visitPage() {
    const name = this.random.pick(PAGES);
    await this.app.visit(name);
    await this.app.page.getByRole("heading", { name, level: 1 }).waitFor();
  }

  private goTo(chat: Belief) {
    this.shown = chat;
    return this.app.visit(chat.name ? new RegExp(`^${chat.name}`) : "New chat");
  }
}

for (const seed of Random.seeds([1, 2])) {
  test(`mode, model, folder and draft stay as they were chosen, on walk ${seed}`, async (t) => {
    const home = (await Home.make(t)).configure();
    for (const folder of ["alpha", "beta"]) home.write(`${folder}/readme.txt`, "");
    const random = new Random(seed);
    const walk = new Walk(await App.open(t, browser, home), home, random);
    const taken: string[] = [];
    await walk.check();
    while (taken.length < STEPS) {
      const [name, step] = random.pick(Object.entries(walk.steps));
      taken.push(name);
      await step()
        .then(() => walk.check())
        .catch((cause) => assert.fail(`after ${taken.join(", ")}: ${cause}`));
    }
  });
}
