// The app in Chromium.
import assert from "node:assert/strict";
import type { ChildProcess } from "node:child_process";
import axe from "axe-core";
import { type Browser, chromium, type Page } from "playwright-core";
import { type Cleanup, end, eventually, type Home, PATIENCE_MS } from "./home";

const WIDE = { width: 1180, height: 780 };
const PHONE = { width: 375, height: 700 };

/** It can look up no name, so it reaches nothing but loopback. */
export const launch = () =>
  chromium.launch({
    executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });

export class App {
  private program?: ChildProcess;

  constructor(readonly page: Page) {}

  /** Also fails the test if the page throws. */
  static async open(test: Cleanup, browser: Browser, home: Home, address?: string) {
    const context = await browser.newContext({ viewport: WIDE, reducedMotion: "reduce" });
    const errors: Error[] = [];
    context.on("weberror", (it) => errors.push(it.error())).setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    test.after(async () => {
      await context.close();
      assert.deepEqual(errors, []);
    });
    const app = new App(page);
    await (address ? page.goto(address) : app.restart(home));
    return app;
  }

  /** Leaves the page, ends the app if it runs, and starts it at another port. */
  async restart(home: Home) {
    if (this.program) {
      await this.page.goto("about:blank");
      await end(this.program);
    }
    const { child, firstLine } = home.start(["web", "--no-open", "--until-stdin-closes"]);
    this.program = child;
    await this.page.goto(await firstLine);
  }

  /** The same address in another tab of the same browser. */
  async anotherTab() {
    const page = await this.page.context().newPage();
    await page.goto(this.page.url());
    return new App(page);
  }

  get conversation() {
    return this.page.getByRole("region", { name: "Conversation" });
  }

  get box() {
    return this.page.getByRole("textbox", { name: "Message" });
  }

  button = (name: string | RegExp) => this.page.getByRole("button", { name, exact: true }).last();
  click = (name: string | RegExp) => this.button(name).click();
  visit = (name: string | RegExp) => this.page.getByRole("link", { name, exact: true }).click();
  field = (label: string | RegExp) => this.page.getByLabel(label, { exact: true });
  sees = (text: string | RegExp) => this.page.getByText(text).filter({ visible: true }).first().waitFor();

  async say(text: string) {
    await this.box.fill(text);
    await this.click("Send");
  }

  /** Waits until the box has this text. */
  async holds(text: string) {
    await eventually(async () => {
      assert.equal(await this.box.inputValue(), text);
      return true;
    });
  }

  async chooseMode(name: string) {
    await this.click(/^Mode:/);
    await this.page.getByRole("radio", { name: new RegExp(`^${name}`) }).check();
    await this.click("Use this mode");
    await this.page.getByRole("dialog").waitFor({ state: "detached" });
  }

  async chooseModel(name: string) {
    await this.click(/^Model:/);
    await this.field("Model").selectOption(name);
    await this.click("Use this model");
    await this.page.getByRole("dialog").waitFor({ state: "detached" });
  }

  async chooseFolder(path: string, opener: string | RegExp = /^Folder:/) {
    await this.click(opener);
    await this.field("Path").fill(path);
    await this.click("Use this folder");
  }

  /** Waits for the end of a turn with this reply. */
  async hears(text: string) {
    await this.conversation.getByText(text).last().waitFor();
    await this.button("Send").waitFor();
  }

  /**
   * Checks the screen's accessibility, light and dark, and that it fits a phone.
   * With SCREENSHOTS set to a folder, saves it there in each theme at each width.
   */
  async look(name: string) {
    const { page } = this;
    const size = page.viewportSize() ?? WIDE;
    if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
    for (const theme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme: theme });
      await page.locator(`html[data-theme=${theme}]`).waitFor();
      await this.save(`${name}-${theme}`);
      // The theme changes only colours, and the width changes what there is to check.
      assert.deepEqual(await this.faults(theme === "dark" ? "color-contrast" : undefined), [], `${name}, ${theme}`);
      await page.setViewportSize(PHONE);
      await this.save(`${name}-${theme}-phone`);
      if (theme === "light") {
        assert.deepEqual(await this.faults(), [], `${name}, on a phone`);
        assert.deepEqual(await this.whatScrollsSideways(), [], `${name}, on a phone`);
      }
      await page.setViewportSize(size);
    }
  }

  private async save(name: string) {
    if (process.env.SCREENSHOTS) await this.page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
  }

  private async faults(runOnly?: string) {
    const options = JSON.stringify({ iframes: false, resultTypes: ["violations"], runOnly });
    const found = await this.page.evaluate<axe.Result[]>(`axe.run(${options}).then((it) => it.violations)`);
    return found.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
  }

  private whatScrollsSideways() {
    return this.page
      .locator("html, main, .scroll, dialog")
      .evaluateAll((all) => all.filter((it) => it.scrollWidth > it.clientWidth + 1).map((it) => it.tagName));
  }
}
