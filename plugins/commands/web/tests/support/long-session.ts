import type { Home } from "./home";

/** Stores a session of `count` messages, whose replies have Markdown and code. */
export async function importLongSession(home: Home, count: number) {
  const code = "```ts\nexport const total = (rows: Row[]) => rows.reduce((sum, row) => sum + row.amount, 0);\n```";
  const reply = `${"A sentence of **ordinary** length, with `code` in it. ".repeat(8)}\n\n- One\n- Two\n\n${code}`;
  const conversation = Array.from({ length: count }, (_, place) => ({
    role: place % 2 ? "assistant" : "user",
    created: 1_767_225_600 + place,
    content: [{ type: "text", text: `${place % 2 ? reply : "What comes next?"}\n\nMessage ${place + 1}.` }],
  }));
  const session = { id: "long", name: "A long chat", working_dir: home.path("work"), conversation };
  await home.run(["session", "import", home.write("long.json", JSON.stringify(session))]);
}
