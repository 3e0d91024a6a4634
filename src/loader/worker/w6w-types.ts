// Bundled into apps in place of the `@w6w/types` package, whose other exports are all types.
const FROM_WORST = ["down", "degraded", "unknown"];

export function worstHealthState(states: readonly string[]): string {
  return FROM_WORST.find((state) => states.includes(state)) ?? "ok";
}
