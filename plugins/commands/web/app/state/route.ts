// Where in the app the user is. It lives in the address's fragment, so that reloading and going back work.
import { signal } from "@preact/signals";

type Page = "new" | "chat" | "recipes" | "schedules" | "extensions" | "plugins" | "settings" | "setup";

function read() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [page = "new", id = ""] = fields.has("ticket") ? [] : ([...fields][0] ?? []);
  return { page: page as Page, id };
}

export const route = signal(read());

export const href = (page: Page, id?: string) => (id ? `#${page}=${encodeURIComponent(id)}` : `#${page}`);

export function go(page: Page, id?: string, how: "pushState" | "replaceState" = "pushState") {
  history[how](null, "", href(page, id));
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
