// The one picture of a page that has no script, such as a chart. Any server can send such a page, so none is trusted.

const SVG = "http://www.w3.org/2000/svg";
const SVG_ADDRESS = "data:image/svg+xml,";
const DRAWING_ELEMENTS = new Set(
  `svg g defs style title desc metadata marker clipPath linearGradient radialGradient stop symbol use image
   path rect circle ellipse line polyline polygon text tspan`.split(/\s+/),
);

export interface Figure {
  title: string;
  svg: string;
  width: number;
  height: number;
  /** Whether, opened as a file, it would run nothing and load nothing. */
  isInert: boolean;
}

/** In an `img`, an SVG runs no script and loads nothing, whatever it holds. */
export const addressOf = ({ svg }: Figure) => SVG_ADDRESS + encodeURIComponent(svg);

export function figureIn(html: string, otherTitle: string): Figure | undefined {
  // What a script draws is not in the page's text.
  if (/<script/i.test(html)) return undefined;
  const page = new DOMParser().parseFromString(html, "text/html");
  const [picture, another] = page.querySelectorAll(`:is(body, body > figure) > :is(svg, img[src^="${SVG_ADDRESS}"])`);
  const root = picture && !another && parse(markupOf(picture));
  if (!root) return undefined;
  const [, , width = 0, height = 0] = (root.getAttribute("viewBox") ?? "")
    .trim()
    .split(/[\s,]+/)
    .map(Number);
  if (!(width >= 1 && height >= 1 && Number.isFinite(width * height))) return undefined;
  root.setAttribute("width", `${width}`);
  root.setAttribute("height", `${height}`);
  const svg = new XMLSerializer().serializeToString(root);
  return {
    title: page.title || otherTitle,
    svg,
    width,
    height,
    isInert: [root, ...root.querySelectorAll("*")].every(isInert),
  };
}

function markupOf(picture: Element) {
  if (picture.localName === "svg") return new XMLSerializer().serializeToString(picture);
  try {
    return decodeURIComponent(picture.getAttribute("src")?.slice(SVG_ADDRESS.length) ?? "");
  } catch {
    return "";
  }
}

/** As XML, which is how a saved file is read. */
function parse(markup: string) {
  const document = new DOMParser().parseFromString(markup, "image/svg+xml");
  const root = document.documentElement;
  return root.namespaceURI === SVG && root.localName === "svg" && !document.querySelector("parsererror") && root;
}

/** A backslash could spell any of the rest. */
const leadsOut = (css: string) => /[@\\]|url\((?!#)|image-set\(|src\(/i.test(css);

function isInert(element: Element) {
  if (element.namespaceURI !== SVG || !DRAWING_ELEMENTS.has(element.localName)) return false;
  if (element.localName === "style" && (element.children.length || leadsOut(element.textContent ?? ""))) return false;
  return [...element.attributes].every(({ localName, value }) => {
    if (localName === "href") return value.startsWith("#") || value.startsWith("data:image/png;");
    return /^(data|aria)-/.test(localName) || !(/^on/i.test(localName) || leadsOut(value));
  });
}
