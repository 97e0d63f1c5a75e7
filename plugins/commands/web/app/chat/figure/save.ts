// Saving a figure through the browser's downloads. It is saved light, as a document would want it.
import { drawn, encoded } from "../../ui/canvas";
import { addressOf, type Figure } from "./figure";

export type Format = "svg" | "png";

/** Twice the size stays sharp in print. */
const PNG_SCALE = 2;
/** The largest canvas that Safari gives, and a side that every browser does. */
const MOST_PIXELS = 4096 * 4096;
const MOST_PIXELS_A_SIDE = 16_000;
/** The browser reads the address only once the user has chosen a place. */
const ADDRESS_LIFE_MS = 600_000;

/** Gives the file's name. */
export async function save(figure: Figure, format: Format) {
  // With an SVG's own type, the address would be a document in the app's origin.
  const file = format === "svg" ? new Blob([figure.svg], { type: "application/octet-stream" }) : await asPng(figure);
  const words = figure.title.match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["picture"];
  const link = document.createElement("a");
  link.download = `${[...words.join("-")].slice(0, 60).join("")}.${format}`;
  link.href = URL.createObjectURL(file);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), ADDRESS_LIFE_MS);
  return link.download;
}

async function asPng(figure: Figure) {
  const { width, height } = figure;
  const image = new Image();
  image.src = addressOf(figure);
  await image.decode();
  const scale = Math.min(
    PNG_SCALE,
    Math.sqrt(MOST_PIXELS / (width * height)),
    MOST_PIXELS_A_SIDE / Math.max(width, height),
  );
  return encoded(drawn(image, Math.floor(width * scale), Math.floor(height * scale)), "image/png");
}
