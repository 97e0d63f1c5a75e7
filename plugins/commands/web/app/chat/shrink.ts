// Bringing a picture within what every vendor takes.
import { drawn, encoded } from "../ui/canvas";

/** Claude's limit in a request with over 20 pictures. */
const MOST_PIXELS_A_SIDE = 2000;
/** Bedrock's limit, which as base64 is Anthropic's 5 MB. */
const MOST_BYTES = 3_750_000;
/** Up to this size a picture is kept lossless, as a screenshot's text should be. Every request repeats it. */
const MOST_LOSSLESS_BYTES = 1_000_000;
/** How far into a file its Exif header is looked for. */
const HEADER_BYTES = 4096;

/** Upright, if the browser can read it as a picture. An SVG is left as text, which a model can also change. */
export async function decodePicture(file: File) {
  if (file.type === "image/svg+xml") return undefined;
  return createImageBitmap(file).catch(() => undefined);
}

export async function needsRedrawing(file: File, { width, height }: ImageBitmap) {
  if (file.size > MOST_BYTES || Math.max(width, height) > MOST_PIXELS_A_SIDE) return true;
  // A camera notes there which way is up, and a model may get the pixels alone.
  return (await file.slice(0, HEADER_BYTES).text()).includes("Exif\0\0");
}

export async function redraw(picture: ImageBitmap) {
  const { width, height } = picture;
  for (let scale = Math.min(1, MOST_PIXELS_A_SIDE / Math.max(width, height)); ; scale *= 0.75) {
    const context = drawn(picture, width * scale, height * scale);
    let blob = await encoded(context, "image/png");
    if (blob.size > MOST_LOSSLESS_BYTES && isOpaque(context)) blob = await encoded(context, "image/jpeg");
    if (blob.size <= MOST_BYTES) return blob;
  }
}

function isOpaque(context: CanvasRenderingContext2D) {
  const { data } = context.getImageData(0, 0, context.canvas.width, context.canvas.height);
  for (let alpha = 3; alpha < data.length; alpha += 4) {
    if (data[alpha] !== 255) return false;
  }
  return true;
}
