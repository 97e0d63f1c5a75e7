// The app in Chromium.
import assert from "node:assert/strict";
import axe from "axe-core";
import { type Browser, chromium, type Page } from "playwright-core";
import type { Cleanup, Home } from "./home";

/** It can look up no name, so it reaches nothing but loopback. */
export const launch = () =>
  chromium.launch({
    executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });

export class App {
  constructor(readonly page: Page) {}

  /** Also fails the test if the page throws. */
  static async open(test: Cleanup, browser: Browser, home: Home, address?: string) {
    const entrance = address ?? home.start(["web", "--no-open", "--until-stdin-closes"]).firstLine;
    const page = await browser.newPage({ viewport: { width: 1180, height: 780 }, reducedMotion: "reduce" });
    const errors: Error[] = [];
    page.on("pageerror", (error) => errors.push(error)).setDefaultTimeout(45_000);
    test.after(async () => {
      await page.context().close();
      assert.deepEqual(errors, []);
    });
    await page.goto(await entrance);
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

  /** Waits for the end of a turn with this reply. */
  async hears(text: string) {
    await this.conversation.getByText(text).last().waitFor();
    await this.button("Send").waitFor();
  }

  /** Checks the screen's accessibility, light and dark. With SCREENSHOTS set to a folder, saves both there. */
  async look(name: string) {
    const { page } = this;
    if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
    for (const theme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme: theme });
      await page.locator(`html[data-theme=${theme}]`).waitFor();
      if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${theme}.png` });
      const options = {
        iframes: false,
        resultTypes: ["violations"],
        runOnly: theme === "dark" ? "color-contrast" : undefined,
      };
      const found = await page.evaluate<axe.Result[]>(
        `axe.run(${JSON.stringify(options)}).then((it) => it.violations)`,
      );
      const faults = found.flatMap(({ id, nodes }) =>
        nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
      );
      assert.deepEqual(faults, [], `${name}, ${theme}`);
    }
  }
}
