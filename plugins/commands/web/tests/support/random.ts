import { createHash } from "node:crypto";

/** Random choices that a seed repeats. `SEED` in the environment takes the place of a test's own seeds. */
export class Random {
  private drawn = 0;

  constructor(private readonly seed: number) {}

  static seeds = (usual: number[]) => (process.env.SEED ? process.env.SEED.split(",").map(Number) : usual);

  below(limit: number) {
    return (
      createHash("sha256")
        .update(`${this.seed} ${this.drawn++}`)
        .digest()
        .readUInt32LE() % limit
    );
  }

  pick = <T>(items: readonly T[]) => items[this.below(items.length)] as T;
}
