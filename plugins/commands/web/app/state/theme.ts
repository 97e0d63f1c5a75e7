// Light or dark, and the brand's colour in a shade that can be read on either.
import { computed, effect, signal } from "@preact/signals";
import mark from "../mark.svg";
import { info } from "./agent";

const system = matchMedia("(prefers-color-scheme: dark)");
const systemIsDark = signal(system.matches);
system.addEventListener("change", () => {
  systemIsDark.value = system.matches;
});

// A cookie, unlike other storage, outlives a change of port.
export const appearance = signal(document.cookie.match(/\bappearance=(light|dark)/)?.[1] ?? "system");

export function setAppearance(value: string) {
  appearance.value = value;
  // biome-ignore lint/suspicious/noDocumentCookie: WebKitGTK has no cookieStore
  document.cookie = `appearance=${value}; max-age=31536000; samesite=strict`;
}

export const theme = computed(() =>
  appearance.value === "dark" || (appearance.value === "system" && systemIsDark.value) ? "dark" : "light",
);

const accent = computed(() => info.value.accent ?? "#708090");

export const logo = computed(
  () => info.value.logo ?? `data:image/svg+xml,${encodeURIComponent(mark.replaceAll("currentColor", accent.value))}`,
);

/** As WCAG 2 defines it. */
function luminance(rgb: number[]) {
  const linear = rgb.map((it) => it / 255).map((it) => (it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4));
  return [0.2126, 0.7152, 0.0722].reduce((sum, weight, index) => sum + weight * (linear[index] ?? 0), 0);
}

/** Moves a colour towards white or black until it has a contrast of 4.5 with every surface of the theme. */
function readable(hex: string, dark: boolean) {
  let rgb = [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16));
  while (dark ? luminance(rgb) < 0.38 : luminance(rgb) > 0.125) {
    rgb = rgb.map((it) => it * 0.96 + (dark ? 255 * 0.04 : 0));
  }
  return `rgb(${rgb.map(Math.round).join(" ")})`;
}

export function applyTheme() {
  effect(() => {
    const root = document.documentElement;
    root.dataset.theme = theme.value;
    root.style.setProperty("--brand", accent.value);
    root.style.setProperty("--accent", readable(accent.value, theme.value === "dark"));
    document.querySelector("link[rel=icon]")?.setAttribute("href", logo.value);
  });
}
