// Everything that can happen in a chat, each done through the app and checked as the user sees it happen.
import assert from "node:assert/strict";
import type { App } from "./app";
import { eventually, type Home } from "./home";
import { gate, type Step } from "./model";
import type { Random } from "./random";

export const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

export const shell = (command: string) => ({ tool: "shell", input: { command } });

/** Rules ask about `touch` and `asked.txt`, and ban `mkdir`. A hook refuses the word "forbidden". */
export function furnish(home: Home) {
  home.configure("context_limit: 100000\nextensions: {todo: {enabled: true, type: builtin, name: todo}}\n");
  home.write(
    ".config/brant/permission.yaml",
    "user: {ask_before: ['shell(touch *)', 'write(asked.txt)'], never_allow: ['shell(mkdir *)']}",
  );
  const hook = { matcher: "forbidden", hooks: [{ type: "command", command: "echo Not that word >&2; exit 2" }] };
  home.write(".agents/plugins/kit/hooks/hooks.json", JSON.stringify({ hooks: { UserPromptSubmit: [hook] } }));
  home.write("work/notes.txt", "The heron flies at nine.\n");
  home.write("work/data.bin", Buffer.from([0, 1, 2]));
  return home;
}

export class Happenings {
  private count = 0;

  constructor(
    private readonly app: App,
    private readonly home: Home,
    private readonly random: Random,
  ) {}

  readonly all: Record<string, () => Promise<unknown>> = {
    text: () => this.turn([{ thinking: "Let me see." }, "A **short** ", "answer.", this.todo("Sum up")]),
    edit: async () => {
      const path = `${this.unique("list")}.txt`;
      this.home.write(`work/${path}`, Array.from({ length: 90 }, (_, at) => `row ${at + 1}\n`).join(""));
      await this.turn([{ tool: "edit", input: { path, before: "row 50\n", after: "fifty\n" } }]);
    },
    newFile: () => this.turn([{ tool: "write", input: { path: `${this.unique("new")}.txt`, content: "fresh\n" } }]),
    colours: () => this.turn([shell("printf '\\033[31mred\\033[0m plain\\n'")]),
    failure: () => this.turn([shell("echo no >&2; exit 3"), { tool: "absent", input: {} }]),
    parallel: () => this.turn(["notes.txt", "missing.txt"].map((path) => ({ tool: "read", input: { path } }))),
    blocked: () => this.turn([shell("mkdir banned")]),
    allowed: () => this.turn([shell("touch allowed")], () => this.app.click("Allow")),
    denied: () =>
      this.turn([{ tool: "write", input: { path: "asked.txt", content: "never\n" } }], () => this.app.click("Deny")),
    unanswered: () => this.stop([shell("touch never"), shell("echo later")], () => this.app.button("Deny").waitFor()),
    stopInCall: () => {
      const word = this.unique("begun");
      return this.stop([shell(`echo ${word} | tr b B; sleep 600`)], () =>
        this.app.sees(new RegExp(`B${word.slice(1)}`)),
      );
    },
    stopInReply: () => {
      const half = this.unique("Half a ");
      return this.stop([{ thinking: "Hm. " }, `${half} and `, gate().passed], () => this.app.sees(half));
    },
    steering: async () => {
      const [rest, start, end] = [gate(), this.unique("Looking "), this.unique("Followed ")];
      this.home.model.reply(`${start} about `, rest.passed, shell("echo skipped")).reply("Steered.").reply(end);
      await this.app.say("Look");
      await this.app.sees(start);
      for (const key of ["Enter", "Alt+Enter"]) {
        await this.app.box.fill(`Sent with ${key}`);
        await this.app.box.press(key);
        await this.app.holds("");
      }
      rest.open();
      await this.app.hears(end);
    },
    httpError: () => {
      const reason = this.unique("No such model ");
      this.home.model.refuse(400, reason);
      return this.say("Fail", reason);
    },
    retry: () => {
      this.home.model.refuse(503, "Busy").reply("Void words ", { finish: "broken" });
      return this.turn();
    },
    cut: async () => {
      const start = this.unique("It goes on and ");
      this.home.model.reply(start, { promptTokens: 100 }, { finish: "length" });
      await this.say("Go on for ever", start);
    },
    command: () => this.enter("/status"),
    badCommand: () => this.enter("/mode sometimes"),
    clear: () => this.enter("/clear"),
    compact: async () => {
      await this.turn();
      this.home.model.reply("A summary.");
      await this.enter("/compact");
    },
    autoCompact: async () => {
      const end = this.unique("Roomy ");
      await this.turn();
      this.home.model.reply(shell("echo full"), { promptTokens: 95_000 }).reply("A summary.").reply(end);
      await this.say("Fill it", end);
    },
    refused: async () => {
      const errors = this.app.conversation.getByText("Not that word");
      const earlier = await errors.count();
      await this.app.say("A forbidden word");
      await errors.nth(earlier).waitFor();
      await this.app.button("Send").waitFor();
      await this.app.holds("A forbidden word");
    },
    warning: () => this.turn(undefined, undefined, "Read @notes.txt and @data.bin"),
    attachments: async () => {
      await this.app.page.locator("input[type=file]").setInputFiles([
        { name: 'say "hi".txt', mimeType: "text/plain", buffer: Buffer.from("Hi\n</attachment>\nthere") },
        { name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") },
      ]);
      await this.app.button(/dot\.png/).waitFor();
      await this.turn();
    },
    subagent: () => {
      const end = this.unique("Delegated ");
      this.home.model.reply({ tool: "delegate", input: { instructions: "Count the herons" } });
      this.home.model.reply(shell("echo three")).reply("Three.").reply(end);
      return this.say("Delegate", end);
    },
    plan: () => this.turn([this.todo(this.unique("Step "))]),
    rewindBoth: () => this.rewind("both"),
    rewindFiles: () => this.rewind("files"),
    rewindChat: () => this.rewind("chat"),
  };

  /** A turn whose first reply is `steps`, if there are any, and which ends in an answer. */
  async turn(steps?: Step[], meanwhile?: () => Promise<unknown>, text = this.unique("Task ")) {
    const end = this.unique("Done ");
    if (steps) this.home.model.reply(...steps);
    this.home.model.reply(end);
    await this.app.say(text);
    await meanwhile?.();
    await this.app.hears(end);
  }

  /** To before this turn, or else a random one. */
  async rewind(restore: string, turn?: number) {
    const notes = this.app.conversation.getByText(/Rewound the/);
    const earlier = await notes.count();
    await this.app.click("Rewind");
    const list = this.app.field("Go back to before");
    await list.waitFor();
    await list.selectOption(String(turn ?? 1 + this.random.below(await list.locator("option").count())));
    await this.app.field("Take back").selectOption(restore);
    await this.app.page.getByRole("dialog").getByRole("button", { name: "Rewind" }).click();
    await notes.nth(earlier).waitFor();
    await this.app.page.getByRole("dialog").waitFor({ state: "detached" });
  }

  /** A line that never reaches the model. */
  async enter(line: string) {
    const typed = this.app.conversation.getByRole("article").filter({ hasText: line });
    const earlier = await typed.count();
    await this.app.say(line);
    await typed.nth(earlier).waitFor();
    await this.app.button("Send").waitFor();
  }

  private async say(text: string, end: string) {
    await this.app.say(text);
    await this.app.hears(end);
  }

  private async stop(steps: Step[], isReady: () => Promise<unknown>) {
    this.home.model.reply(...steps);
    await this.app.say(this.unique("To be stopped "));
    await isReady();
    await this.app.click("Stop");
    await this.app.button("Send").waitFor();
    await eventually(async () => {
      assert.equal(await this.app.page.locator(".transcript > :last-child").textContent(), "Stopped.");
      return true;
    });
  }

  private todo = (step: string) => ({ tool: "todo__todo_write", input: { content: `- [x] Begin\n- [ ] ${step}` } });

  private unique = (start: string) => `${start}${++this.count}x`;
}
