import { info } from "../state/agent";

export const baseName = (path: string) => path.split(/[/\\]/).findLast(Boolean) ?? path;

export const count = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;

export const moment = (time: string) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** `team_name` as "Team name". */
export const label = (key: string) => key.charAt(0).toUpperCase() + key.slice(1).replace(/[_-]+/g, " ");

export function shortPath(path: string) {
  const { home } = info.value;
  return path.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}

export function ago(time?: string | null) {
  if (!time) return "";
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "Just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
}

/** Spells out the characters that could hide or reorder a part of what the user is asked to approve. */
export const revealed = (text: string) =>
  text.replace(/(?![\n\t]|\r\n|\r$)[\p{Cc}\p{Bidi_Control}\u200b\u2060\u{e0000}-\u{e007f}]/gu, (hidden) => {
    return `\\u{${hidden.codePointAt(0)?.toString(16)}}`;
  });
