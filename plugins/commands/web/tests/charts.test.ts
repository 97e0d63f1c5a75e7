import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, type TestContext, test } from "node:test";
import type { Locator } from "playwright-core";
import { App, launch } from "./support/app";
import { eventually, Home } from "./support/home";
import { listen } from "./support/model";

const browser = await launch();
after(() => browser.close());

const STEPS =
  "Order received,Check the stock,Take payment,Pick the items,Pack the parcel,Print the label,Hand to courier,Track delivery,Ask for a review";
const FLOW = `flowchart LR\n${STEPS.split(",")
  .map((step, place) => `S${place}[${step}]`)
  .join(" --> ")}`;
const GALLERY: Record<string, [string, unknown]> = JSON.parse(
  readFileSync("../../extensions/autovisualiser/gallery.json", "utf8").replaceAll("LABEL", "Example"),
);

function drawing([tool, data]: [string, unknown]) {
  return { tool: `autovisualiser__${tool}`, input: tool === "render_mermaid" ? { mermaid_code: data } : { data } };
}

async function showing(t: TestContext, calls: { tool: string; input: object }[]) {
  const pages = { type: "stdio", cmd: process.execPath, args: [`${import.meta.dirname}/support/pages-server.js`] };
  const extensions = { autovisualiser: { type: "builtin", enabled: true }, pages };
  const home = (await Home.make(t)).configure(`mode: auto\nextensions: ${JSON.stringify(extensions)}\n`);
  home.model.reply(...calls).reply("There it is.");
  const app = await App.open(t, browser, home);
  await app.say("Draw");
  await app.hears("There it is.");
  return app;
}

const frame = (app: App, place = 0) => app.page.locator("iframe").nth(place).contentFrame();

async function download(app: App, button: Locator) {
  const [file] = await Promise.all([app.page.waitForEvent("download"), button.click()]);
  return { name: file.suggestedFilename(), bytes: readFileSync(await file.path()) };
}

/** Of most of what is on the screen there, from 0 to 255. */
async function lightness(app: App, place: Locator) {
  const address = `data:image/png;base64,${(await place.screenshot()).toString("base64")}`;
  return app.page.evaluate(async (src) => {
    const image = Object.assign(new Image(), { src });
    await image.decode();
    const context = new OffscreenCanvas(99, 99).getContext("2d") as OffscreenCanvasRenderingContext2D;
    context.drawImage(image, 0, 0, 99, 99);
    const greens = context.getImageData(0, 0, 99, 99).data.filter((_, at) => at % 4 === 1);
    return greens.sort()[greens.length >> 1] ?? 0;
  }, address);
}

test("a wide diagram stays readable, and can be enlarged and zoomed by keyboard", async (t) => {
  const app = await showing(t, [drawing(["render_mermaid", FLOW])]);
  const picture = frame(app).getByRole("img");
  const svg = decodeURIComponent((await picture.getAttribute("src")) ?? "");
  const ownWidth = Number(svg.match(/viewBox="\S+ \S+ (\S+)/)?.[1]);
  const fontSize = Number(svg.match(/<text[^>]* font-size="([\d.]+)/)?.[1]);
  const scaleOf = async (image: Locator) => ((await image.boundingBox())?.width ?? 0) / ownWidth;
  for (const width of [375, 1180]) {
    await app.page.setViewportSize({ width, height: 780 });
    assert.ok(fontSize * (await scaleOf(picture)) >= 10.5);
  }
  const figure = frame(app).getByRole("figure");
  await figure.press("ArrowRight");
  await eventually(() => figure.evaluate((it) => it.scrollLeft > 0));
  await app.look("diagram");

  await app.button("Enlarge").press("Enter");
  const view = app.page.getByRole("dialog").getByRole("region");
  await view.and(app.page.locator(":focus")).waitFor();
  await app.look("diagram-enlarged");
  const isAt = (scale: number) => eventually(async () => Math.abs((await scaleOf(view.locator("img"))) - scale) < 0.01);
  await isAt(1);
  await app.page.keyboard.press("+");
  await isAt(1.25);
  await app.page.keyboard.press("-");
  await isAt(1);
  await app.page.keyboard.press("0");
  await eventually(() => view.evaluate((it) => it.scrollWidth === it.clientWidth));
  await app.page.keyboard.press("Escape");
  await app.button("Enlarge").and(app.page.locator(":focus")).waitFor();
});

test("every kind of chart is dark in the dark, and can be saved", async (t) => {
  const app = await showing(t, Object.values(GALLERY).map(drawing));
  await app.page.emulateMedia({ colorScheme: "dark" });
  for (const [place, kind] of Object.keys(GALLERY).entries()) {
    const shown = app.page.locator(".frame").nth(place);
    await frame(app, place).locator("[data-host-theme=dark]").waitFor();
    // A treemap is mostly its tiles.
    assert.ok((await lightness(app, shown)) < (kind === "treemap" ? 160 : 60), kind);
    assert.equal(await shown.getByRole("button", { name: "Save SVG" }).count(), 1, kind);
  }

  const first = app.page.locator(".frame").first();
  const svg = await download(app, first.getByRole("button", { name: "Save SVG" }));
  assert.equal(svg.name, "Monthly-revenue.svg");
  assert.match(svg.bytes.toString(), /^<svg xmlns="http:\/\/www.w3.org\/2000\/svg".*>Monthly revenue</s);
  const png = await download(app, first.getByRole("button", { name: "Save PNG" }));
  assert.deepEqual([png.name, png.bytes.readUInt32BE(16)], ["Monthly-revenue.png", 1800]);
  const diagram = await download(app, app.button("Save SVG"));
  assert.match(diagram.bytes.toString(), /^<svg .*>Database</s);
});

test("a chart and an MCP app follow a theme that is chosen by hand while they are shown", async (t) => {
  const html = `<body><script>
    const show = ({ theme, styles }) => { document.body.textContent = theme + " on " + styles.variables["--color-background-primary"]; };
    addEventListener("message", ({ data }) => {
      if (data.id === 1) show(data.result.hostContext);
      if (data.method === "ui/notifications/host-context-changed") show(data.params);
    });
    parent.postMessage({ jsonrpc: "2.0", id: 1, method: "ui/initialize", params: {} }, "*");
  </script>`;
  const app = await showing(t, [drawing(GALLERY.bar as [string, unknown]), { tool: "pages__show", input: { html } }]);
  const chart = frame(app).locator("svg");
  await frame(app, 1)
    .getByText(/^light on #f+$/)
    .waitFor();
  assert.equal(await lightness(app, chart), 255);
  await app.say("/theme dark");
  await frame(app, 1).getByText("dark on #191b1d").waitFor();
  await eventually(async () => (await lightness(app, chart)) < 40);
  await app.page.emulateMedia({ colorScheme: "dark" });
  await app.say("/theme light");
  await eventually(async () => (await lightness(app, chart)) === 255);
});

test("a server's page starts no download, and a picture that would run or load anything is saved only as PNG", async (t) => {
  const outside = await listen((_, response) => response.end());
  t.after(outside.close);
  let connections = 0;
  outside.server.on("connection", () => connections++);
  const active = [
    '<rect width="9" height="9" onclick="alert(1)"/>',
    '<a href="javascript:alert(1)"><text y="9">Go</text></a>',
    `<image href="${outside.url}/a.png"/>`,
    `<style>@import "${outside.url}/a.css";</style>`,
    '<set attributeName="href" to="#a"/>',
  ].map((inside) => `<svg viewBox="0 0 90 20">${inside}</svg>`);
  const script = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 90 20"><script>alert(1)</script></svg>';
  active.push(`<img src="data:image/svg+xml,${encodeURIComponent(script)}">`);
  const eager = `<body><script>
    Object.assign(document.createElement("a"), { href: "data:,text", download: "unasked.txt" }).click();
    parent.postMessage({ jsonrpc: "2.0", id: 1, method: "ui/download-file", params: {} }, "*");
    addEventListener("message", ({ data }) => data.error && document.body.append(data.error.message));
  </script>`;
  const app = await showing(
    t,
    [...active, eager].map((html) => ({ tool: "pages__show", input: { html } })),
  );
  const downloads: string[] = [];
  app.page.on("download", (file) => downloads.push(file.suggestedFilename()));
  await app.page.reload();
  await frame(app, active.length).getByText("An app cannot use ui/download-file").waitFor();
  const count = (name: string) => app.page.getByRole("button", { name }).count();
  assert.deepEqual([await count("Save SVG"), await count("Save PNG")], [0, active.length]);
  const png = await download(app, app.page.getByRole("button", { name: "Save PNG" }).nth(2));
  assert.equal(png.bytes.toString("latin1", 1, 4), "PNG");
  assert.deepEqual([downloads, connections], [["Show-pages.png"], 0]);
});
