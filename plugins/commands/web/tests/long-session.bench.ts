// How long a 5,000-message session takes to open: from the click on it until its last message has been painted.
import { App, launch } from "./support/app";
import { Home } from "./support/home";
import { importLongSession } from "./support/long-session";

const [MESSAGES, ROUNDS] = [5000, 7];

const cleanups: (() => unknown)[] = [];
const run = { after: (action: () => unknown) => cleanups.unshift(action) };
const browser = await launch();
try {
  const home = (await Home.make(run)).configure();
  await importLongSession(home, MESSAGES);
  const app = await App.open(run, browser, home);
  await app.box.waitFor();
  const times: number[] = [];
  while (times.length < ROUNDS) {
    // This closes the session, so each round reads it from the disk again.
    await app.visit("Settings");
    await app.page.waitForTimeout(1000);
    times.push(
      await app.page.evaluate(async (last) => {
        const began = performance.now();
        document.querySelector<HTMLElement>(".sessions a")?.click();
        while (!document.querySelector(".transcript")?.textContent.includes(last)) {
          await new Promise(requestAnimationFrame);
        }
        await new Promise(requestAnimationFrame);
        return Math.round(performance.now() - began);
      }, `Message ${MESSAGES}.`),
    );
  }
  const median = times.toSorted((a, b) => a - b)[ROUNDS >> 1];
  console.log(`${MESSAGES} messages: median ${median} ms; each round: ${times.join(", ")}`);
} finally {
  for (const cleanup of cleanups) await cleanup();
  await browser.close();
}
