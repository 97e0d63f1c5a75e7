// Where in the app the user is. It lives in the address's fragment, so that reloading and going back work.
import { signal } from "@preact/signals";
import type { Values } from "../protocol/common";

const PAGES = ["new", "chat", "recipes", "schedules", "extensions", "plugins", "settings", "setup"] as const;

type Page = (typeof PAGES)[number];

function read() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [[page, id] = ["new", ""], ...more] = fields.has("ticket") ? [] : [...fields];
  return {
    page: PAGES.find((known) => known === page) ?? "new",
    id,
    more: Object.fromEntries(more) as Partial<Values>,
  };
}

export const route = signal(read());

/** `more` is what else the page must keep over a reload. Any site can link here, so it may never stand for consent. */
export function href(page: Page, id = "", more: Values = {}) {
  const first = id ? `#${page}=${encodeURIComponent(id)}` : `#${page}`;
  return [first, String(new URLSearchParams(more))].filter(Boolean).join("&");
}

export function go(page: Page, id?: string, how: "pushState" | "replaceState" = "pushState", more?: Values) {
  history[how](null, "", href(page, id, more));
  route.value = read();
}

/** Takes the ticket out of the address, and follows the recipe's link that came with it. */
export function takeTicket() {
  const fields = new URLSearchParams(location.hash.slice(1));
  if (fields.has("ticket")) go(fields.has("link") ? "recipes" : "new", fields.get("link") ?? "", "replaceState");
  return fields.get("ticket");
}

addEventListener("hashchange", () => {
  if (location.hash.startsWith("#ticket=")) location.reload();
  else route.value = read();
});
