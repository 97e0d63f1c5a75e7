import type { Home } from "./home";

export interface Stored {
  name: string;
  messages: string[];
  kind?: "user" | "scheduled";
}

/** Stores chats, each newer than the one before it. */
export async function importChats(home: Home, chats: Stored[]) {
  const files = chats.map(({ name, messages, kind = "user" }, place) => {
    const time = new Date(Date.UTC(2026, 0, 1) + place * 60_000);
    const conversation = messages.map((text, at) => ({
      role: at % 2 ? "assistant" : "user",
      created: time.getTime() / 1000,
      content: [{ type: "text", text }],
    }));
    const times = { created_at: time, updated_at: time };
    const session = {
      id: `s${place}`,
      name,
      session_type: kind,
      working_dir: home.path("work"),
      ...times,
      conversation,
    };
    return home.write(`import/${place}.json`, JSON.stringify(session));
  });
  for (const file of files) await home.run(["session", "import", file]);
}
