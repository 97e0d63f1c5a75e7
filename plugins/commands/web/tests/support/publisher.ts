// Someone else's machine, on which a plugin is built and published to a signed index in a folder.
import { type Cleanup, Home } from "./home";

export class Publisher {
  private constructor(
    private readonly home: Home,
    /** The C scaffold: an extension that counts words. */
    private readonly source: string,
  ) {}

  static async make(test: Cleanup) {
    const home = await Home.make(test);
    await home.run(["plugin", "keygen", "team.key"]);
    await home.run(["plugin", "new", "extension", "words", "--lang", "c"]);
    return new Publisher(home, home.read("work/words/words.c"));
  }

  get index() {
    return this.home.path("index");
  }

  get keyFile() {
    return this.home.path("work/team.pub");
  }

  get key() {
    return this.home.read("work/team.pub").split("\n")[1] ?? "";
  }

  /** A signed library, whose tool answers "3 words by 1.0.0". */
  async build(version: string, needs: object = {}) {
    const manifest = JSON.stringify(`"${version}", "needs": ${JSON.stringify(needs)}`).slice(1, -1);
    const source = this.source
      .replace('\\"0.1.0\\"', () => manifest)
      .replace(' words\\"}]', ` words by ${version}\\"}]`);
    const library = this.home.path("work/words.so");
    await this.home.run(["-shared", "-fPIC", this.home.write("work/words/words.c", source), "-o", library], "cc");
    await this.home.run(["plugin", "sign", library, "--key", "team.key"]);
    return library;
  }

  async publish(version: string, needs?: object) {
    await this.release(await this.build(version, needs));
  }

  async publishBundle(name: string) {
    this.home.write(`${name}/plugin.json`, JSON.stringify({ name, version: "1.0.0", description: "House style" }));
    this.home.write(`${name}/skills/style/SKILL.md`, "---\nname: style\ndescription: How we write\n---\nBe brief.\n");
    await this.release(this.home.path(name));
  }

  private release(path: string) {
    return this.home.run(["plugin", "publish", path, "--to", this.index, "--key", "team.key"]);
  }
}
