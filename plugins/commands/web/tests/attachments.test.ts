import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, type TestContext, test } from "node:test";
import { App, launch } from "./support/app";
import { Home } from "./support/home";

const browser = await launch();
after(() => browser.close());

const PDF = readFileSync("../../../tests/vendors/report.pdf");

async function start(t: TestContext) {
  const home = (await Home.make(t)).configure();
  home.model.reply("Got them.");
  const app = await App.open(t, browser, home);
  await app.box.waitFor();
  return { home, app };
}

function choose(app: App, files: Record<string, Buffer | string>) {
  const all = Object.entries(files).map(([name, bytes]) => ({ name, mimeType: "", buffer: Buffer.from(bytes) }));
  return app.page.locator("input[type=file]").setInputFiles(all);
}

async function sendAfter(app: App, lastFile: string) {
  await app.button(`Remove ${lastFile}`).waitFor();
  await app.say("Here");
  await app.hears("Got them.");
}

/** Noise, which no format can pack, with a red square at the top left. If it is `clear`, its right edge is. */
async function picture(app: App, width: number, height: number, type = "image/png", clear = false) {
  const address = await app.page.evaluate(
    ({ width, height, type, clear }) => {
      const canvas = Object.assign(document.createElement("canvas"), { width, height });
      const context = canvas.getContext("2d") as CanvasRenderingContext2D;
      const pixels = context.createImageData(width, height);
      new Uint32Array(pixels.data.buffer).forEach((_, at, all) => {
        all[at] = 0xff000000 | (Math.random() * 0xffffff);
      });
      context.putImageData(pixels, 0, 0);
      context.fillStyle = "red";
      context.fillRect(0, 0, 40, 40);
      if (clear) context.clearRect(width - 40, 0, 40, height);
      return canvas.toDataURL(type);
    },
    { width, height, type, clear },
  );
  return Buffer.from(address.split(",")[1] ?? "", "base64");
}

/** What the model got: each picture's type, bytes and sides, and the colours of its top corners. */
async function picturesSent(app: App, home: Home) {
  const addresses = home.model.heard.match(/data:image\/[^"]+/g) ?? [];
  const look = async (address: string) => {
    const image = Object.assign(new Image(), { src: address });
    await image.decode();
    const { width, height } = image;
    const context = new OffscreenCanvas(width, height).getContext("2d") as OffscreenCanvasRenderingContext2D;
    context.drawImage(image, 0, 0);
    const corners = [4, width - 5].map((x) => {
      const [red = 0, green = 0, blue = 0, alpha] = context.getImageData(x, 4, 1, 1).data;
      if (alpha === 0) return "clear";
      return red > 250 && green < 5 && blue < 5 ? "red" : "noise";
    });
    return { width, height, corners };
  };
  return Promise.all(
    addresses.map(async (address) => {
      const bytes = Buffer.from(address.split(",")[1] ?? "", "base64");
      return { type: address.split(/[:;]/)[1], bytes, ...(await app.page.evaluate(look, address)) };
    }),
  );
}

test("text is read in any encoding, a file's contents decide its kind, and secrets are masked", async (t) => {
  const { home, app } = await start(t);
  const dot = await picture(app, 60, 60);
  const odd = 'a "b" #1 100%25 what?.txt';
  await choose(app, {
    "prices.csv": Buffer.from("Name;Preis\r\nCaf\xe9 M\xfcller;3,50 \x80\r\n", "latin1"),
    "logo.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><title>Heron</title></svg>',
    "really a png.jpg": dot,
    scan: PDF,
    ".env": "DATABASE_PASSWORD=plum-orchard-41\n",
    [odd]: "Odd name",
  });
  await app.button(`Remove ${odd}`).waitFor();
  await app.look("attachments");
  await sendAfter(app, odd);
  const wanted = [
    "Café Müller;3,50 €",
    "<title>Heron</title>",
    `data:image/png;base64,${dot.toString("base64")}`,
    `data:application/pdf;base64,${PDF.toString("base64")}`,
    "DATABASE_PASSWORD=",
    "a %22b%22 %231 100%2525 what%3F.txt",
  ];
  for (const part of wanted) assert.ok(home.model.heard.includes(part), part.slice(0, 40));
  assert.doesNotMatch(home.model.heard, /plum-orchard/);
});

test("a file that no model could read is refused at once, by name and cause, and the rest are kept", async (t) => {
  const { home, app } = await start(t);
  await choose(app, {
    "empty.png": "",
    "empty.pdf": "",
    "blank.txt": "\ufeff\r\n",
    "page.png": "<html>Not found</html>",
    "half.png": (await picture(app, 60, 60)).subarray(0, 40),
    "page.pdf": "<html>Not found</html>",
    "half.pdf": PDF.subarray(0, 3000),
    "photo.heic": "\0\0\0\x18ftypheic\0\0\0\0mif1heic",
    "long.log": "line\n".repeat(220_000),
    "good.txt": "Fine",
  });
  const byName = "Put it in the working folder, and ask about it by name.";
  const noPicture = "cannot be attached: it is no PNG, JPEG, GIF or WebP picture. Save it as a PNG or JPEG.";
  assert.deepEqual((await app.page.getByRole("alert").innerText()).trim().split("\n"), [
    "empty.png is empty.",
    "empty.pdf is empty.",
    "blank.txt is empty.",
    `page.png ${noPicture}`,
    "half.png is damaged. Save or download it again.",
    "page.pdf cannot be attached: it is no PDF. Save or download it again.",
    "half.pdf cannot be attached: the PDF is cut short. Save or download it again.",
    `photo.heic ${noPicture}`,
    `long.log is over 1 MB of text. ${byName}`,
  ]);
  const attached = app.page.getByRole("list", { name: "Attachments" }).getByRole("listitem");
  assert.deepEqual(await attached.allInnerTexts(), ["good.txt"]);
  await app.look("attachments-refused");

  const browsers = await app.page.context().newCDPSession(app.page);
  const data = { items: [], files: [home.path("work")], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"] as const) {
    await browsers.send("Input.dispatchDragEvent", { type, x: 700, y: 200, data });
  }
  await app.sees("work cannot be read. If it is a folder, attach its files");
});

test("a large picture is shrunk to what vendors take, upright and with its transparency", async (t) => {
  const { home, app } = await start(t);
  const huge = await picture(app, 2500, 1750);
  assert.ok(huge.length > 12_000_000, `${huge.length}`);
  const jpeg = await picture(app, 300, 200, "image/jpeg");
  // An Exif header whose one entry, orientation 6, says to turn the picture clockwise.
  const exif = Buffer.from("ffe100224578696600004d4d002a00000008000101120003000000010006000000000000", "hex");
  await choose(app, {
    "huge.png": huge,
    "cutout.png": await picture(app, 1400, 1000, "image/png", true),
    "phone.jpg": Buffer.concat([jpeg.subarray(0, 2), exif, jpeg.subarray(2)]),
  });
  // They are still being shrunk, and the message waits for them.
  await app.box.fill("Here");
  await app.box.press("Enter");
  await app.hears("Got them.");
  const sent = await picturesSent(app, home);
  assert.deepEqual(
    sent.map(({ type, width, height, corners }) => [type, width, height, ...corners]),
    [
      ["image/jpeg", 2000, 1400, "red", "noise"],
      ["image/png", 1050, 750, "red", "clear"],
      ["image/png", 200, 300, "noise", "red"],
    ],
  );
  for (const { bytes } of sent) assert.ok(bytes.length <= 3_750_000 && !bytes.includes("Exif\0\0"));
});

test("a picture that only the browser can read is converted", async (t) => {
  const { home, app } = await start(t);
  const header = "424d3a000000000000003600000028000000010000000100000001001800";
  await choose(app, { "dot.bmp": Buffer.from(`${header}${"00".repeat(24)}0000ff00`, "hex") });
  await sendAfter(app, "dot.bmp");
  assert.match(home.model.heard, /data:image\/png;base64,iVBOR/);
});
