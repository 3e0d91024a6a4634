export type Random = ReturnType<typeof seeded>;

/** A seed fixes the choices. It cannot fix how processes interleave. */
export function seeded(seed: number) {
  let state = Math.imul(seed, 0x9e3779b1);
  function below(limit: number): number {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  }
  return { below, pick: <T>(items: readonly T[]): T => items[below(items.length)] };
}
