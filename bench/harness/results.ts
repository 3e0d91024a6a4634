export interface Timing {
  contender: string;
  /** Operations over elapsed time: the median of `rounds`. */
  opsPerSecond: number;
  rounds: number[];
  p50Us: number;
  p99Us: number;
  /** The share of timed reads that were answered from memory, where the contender counts them. */
  hitRate?: number;
}

export interface Target {
  atLeast?: number;
  atMost?: number;
  /** The catalog size that the target is stated for. Default 10,000; `"any"` for all. */
  apps?: number | "any";
}

/** A ratio or a quantity. A value with the unit "%" is a fraction. */
export interface Figure {
  label: string;
  value: number;
  unit: "%" | "×" | "ms" | "KB" | "MB" | "GB" | "/s" | "KB/s" | "";
  target?: Target;
}

export interface Finding {
  name: string;
  timings?: Timing[];
  figures: Figure[];
  notes?: string[];
}

export interface Result extends Finding {
  suite: string;
  /** Absent for a suite that does not use the catalog. */
  apps?: number;
}

/** What `--json` writes. */
export interface Run {
  environment: Record<string, string>;
  results: Result[];
}

export const USUAL_APPS = 10_000;
export const MANY_APPS = 100_000;

/** `undefined` where there is no target, or it is stated for another size. */
export function isMet({ value, target }: Figure, apps: number | undefined): boolean | undefined {
  if (!target) return undefined;
  const { atLeast = -Infinity, atMost = Infinity, apps: statedFor = USUAL_APPS } = target;
  if (statedFor !== "any" && statedFor !== apps) return undefined;
  return value >= atLeast && value <= atMost;
}

export function quantile(values: readonly number[], share: number): number {
  const sorted = Float64Array.from(values).sort();
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * share))] as number;
}

export function median(values: readonly number[]): number {
  const sorted = Float64Array.from(values).sort();
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] as number) + (sorted[Math.ceil(middle)] as number)) / 2;
}

/** How many times faster `subject` is. Rates are paired by round, which cancels the machine's drift. */
export function speedup(subject: Timing, baseline: Timing): number {
  return median(subject.rounds.map((rate, round) => rate / (baseline.rounds[round] as number)));
}
