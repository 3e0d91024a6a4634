import { type Figure, isMet, type Result, type Run, type Timing, USUAL_APPS } from "./results.ts";

const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

export function number(value: number): string {
  return threeDigits.format(value);
}

function title({ name, apps }: Result): string {
  return apps === undefined ? name : `${name} (${apps.toLocaleString("en-US")} apps)`;
}

function amount(value: number, unit: Figure["unit"]): string {
  if (unit === "%") return `${number(value * 100)}%`;
  return `${number(value)}${/^[a-z]/i.test(unit) ? " " : ""}${unit}`;
}

function duration(us: number): string {
  if (us < 1) return `${number(us * 1000)} ns`;
  return us < 1000 ? `${number(us)} µs` : `${number(us / 1000)} ms`;
}

function timingLine({ contender, opsPerSecond, rounds, p50Us, p99Us, hitRate = 1 }: Timing): string {
  const spread = (Math.max(...rounds) - Math.min(...rounds)) / 2 / opsPerSecond;
  return [
    contender.padEnd(32),
    `${number(opsPerSecond)}/s`.padStart(13),
    `±${Math.round(spread * 100)}%`.padEnd(6),
    `p50 ${duration(p50Us)}`.padEnd(12),
    `p99 ${duration(p99Us)}`.padEnd(12),
    hitRate > 0 && hitRate < 0.999 ? `${amount(hitRate, "%")} hits` : "",
  ].join(" ");
}

/** Prints results as they come, each beside the same one of an earlier run, if there is one. */
export class Report {
  readonly results: Result[] = [];
  readonly #judged: boolean;
  readonly #earlier: Map<string, Result>;

  constructor(judged: boolean, earlier?: Run) {
    this.#judged = judged;
    this.#earlier = new Map(earlier?.results.map((result) => [title(result), result]));
  }

  add(result: Result): void {
    const told = new Set(this.results.flatMap(({ notes = [] }) => notes));
    this.results.push(result);
    const before = this.#earlier.get(title(result))?.timings;
    const lines = [
      ...(result.timings ?? []).map((timing) => {
        const was = before?.find(({ contender }) => contender === timing.contender);
        return timingLine(timing) + (was ? ` was ${number(was.opsPerSecond)}/s` : "");
      }),
      ...result.figures.map((figure) => `→ ${this.#figureLine(result, figure)}`),
      ...(result.notes ?? []).filter((note) => !told.has(note)).map((note) => `Note: ${note}`),
    ];
    console.log(`\n${title(result)}\n${lines.map((line) => `  ${line}`.trimEnd()).join("\n")}`);
  }

  summarize(): void {
    if (!this.#judged) return void console.log("\nThis was a smoke run: its figures mean nothing.");
    const verdicts = this.results.flatMap((result) =>
      result.figures.map((figure) => ({ result, figure, met: isMet(figure, result.apps) })),
    );
    const missed = verdicts.filter(({ met }) => met === false);
    const met = verdicts.filter(({ met }) => met).length;
    const stated = met + missed.length;
    console.log(
      stated ? `\n${met} of ${stated} targets met.` : "\nNo target is stated for these cases and sizes.",
    );
    for (const { result, figure } of missed) {
      console.log(`  ${title(result)}\n    ${this.#figureLine(result, figure)}`);
    }
  }

  #figureLine(result: Result, figure: Figure): string {
    const { label, value, unit } = figure;
    const was = this.#earlier.get(title(result))?.figures.find((each) => each.label === label);
    const columns = [
      `${amount(value, unit)} ${label}`.padEnd(51),
      this.#verdict(result, figure),
      was && `was ${amount(was.value, unit)}`,
    ];
    return columns.filter(Boolean).join("  ");
  }

  #verdict(result: Result, figure: Figure): string | undefined {
    if (!figure.target) return undefined;
    const { atLeast, atMost = 0, apps = USUAL_APPS } = figure.target;
    const target = `target ${atLeast === undefined ? "≤" : "≥"} ${amount(atLeast ?? atMost, figure.unit)}`;
    const met = isMet(figure, result.apps);
    if (met === undefined) return `(${target} at ${apps.toLocaleString("en-US")} apps)`;
    return this.#judged ? `${target.padEnd(16)} ${met ? "met" : "MISSED"}` : `(${target})`;
  }
}
