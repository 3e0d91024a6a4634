import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { Bench } from "tinybench";
import { times } from "../data/random.ts";
import { compileLoop, type Loop } from "./loop.ts";
import { median, quantile, type Timing } from "./results.ts";

/** Long enough that the clock and one turn of the event loop vanish in it, short enough to let sockets run. */
const BATCH_MS = 2;

export interface Effort {
  rounds: number;
  /** One contender's time in one round. */
  turnMs: number;
}

export interface Contender<Input, Output = unknown> {
  name: string;
  call(input: Input): Output | Promise<Output>;
  /** Replaces the race's inputs. Such a contender does other work, so its answers are not compared. */
  inputs?: readonly Input[];
  /** Its results are not awaited. */
  isSync?: boolean;
  /** Calls under way at once. Default 1. */
  callers?: number;
  /** What its cache has counted so far. */
  counters?(): { hits: number; misses: number };
  /** What the counters must show for the timed calls. Default "hits". */
  expect?: "hits" | "misses" | "either";
  /** Untimed, around each of its turns. */
  before?(): Promise<unknown>;
  after?(): Promise<unknown>;
}

export interface Race<Input, Output> {
  inputs: readonly Input[];
  /** The first is the subject. */
  contenders: Contender<Input, Output>[];
  /** The part of a result that all contenders must agree on. Default: all of it. */
  answer?(output: Output): unknown;
}

/** Checks that the contenders agree, then times them in turns. */
export async function race<Input, Output>(spec: Race<Input, Output>, effort: Effort): Promise<Timing[]> {
  await checkAnswers(spec, effort);
  const lanes = spec.contenders.map((contender) => new Lane(contender, contender.inputs ?? spec.inputs));
  globalThis.gc?.();
  for (const lane of lanes) await lane.warmUp(effort.turnMs);
  for (let round = 0; round < effort.rounds; round++) {
    for (const lane of inTurn(lanes, round)) await lane.measureRate(effort.turnMs);
  }
  for (const lane of lanes) await lane.measureLatency(effort.turnMs * 2);
  const [first, ...others] = lanes.filter(({ contender }) => !contender.inputs);
  for (const other of others) first?.checkSameSizes(other);
  return lanes.map((lane) => lane.timing());
}

/** Work that is too long to repeat in a loop. It gives its own duration in ms, which leaves out its set-up. */
export interface OneOff {
  name: string;
  once(): Promise<number>;
}

export async function raceOneOffs(contenders: OneOff[], rounds: number): Promise<Timing[]> {
  const lanes = contenders.map((contender) => ({ contender, durationsMs: [] as number[] }));
  for (let round = 0; round < rounds; round++) {
    for (const lane of inTurn(lanes, round)) lane.durationsMs.push(await lane.contender.once());
  }
  return lanes.map(({ contender, durationsMs }) => {
    const rates = durationsMs.map((ms) => 1000 / ms);
    return timingOf(contender.name, rates, durationsMs);
  });
}

export async function elapsedMs(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

/** Every other round runs backwards, so that no contender always follows the same one. */
function inTurn<T>(lanes: T[], round: number): T[] {
  return round % 2 ? lanes.toReversed() : lanes;
}

function timingOf(contender: string, rounds: number[], latenciesMs: number[]): Timing {
  return {
    contender,
    opsPerSecond: median(rounds),
    rounds,
    p50Us: median(latenciesMs) * 1000,
    p99Us: quantile(latenciesMs, 0.99) * 1000,
  };
}

/** Runs one contender alone, for a profiler to watch. */
export async function runAlone<Input>(contender: Contender<Input>, inputs: readonly Input[], ms: number) {
  await new Lane(contender, contender.inputs ?? inputs).warmUp(ms);
}

async function checkAnswers<Input, Output>(spec: Race<Input, Output>, { turnMs }: Effort): Promise<void> {
  const { inputs, contenders, answer = (output) => output } = spec;
  const [first, ...others] = contenders.filter((contender) => !contender.inputs);
  if (!first || others.length === 0) return;
  const untilMs = performance.now() + turnMs * 2;
  for (const [index, input] of inputs.entries()) {
    if (index >= 3 && performance.now() > untilMs) break;
    const expected = answer(await first.call(input));
    for (const other of others) {
      if (isDeepStrictEqual(answer(await other.call(input)), expected)) continue;
      throw new Error(`${other.name} and ${first.name} differ on ${JSON.stringify(input).slice(0, 200)}.`);
    }
    await setImmediate();
  }
}

class Lane<Input> {
  readonly contender: Contender<Input>;
  readonly #loop: Loop;
  readonly #callers: number;
  readonly #rates: number[] = [];
  readonly #latenciesMs: number[] = [];
  readonly #counted = { calls: 0, hits: 0, misses: 0 };
  /** Calls by each caller. Several callers need several calls each to overlap. */
  #batch: number;

  constructor(contender: Contender<Input>, inputs: readonly Input[]) {
    assert(inputs.length > 0, `${contender.name} has no inputs.`);
    this.contender = contender;
    this.#loop = compileLoop(contender.call, inputs, contender.isSync);
    this.#callers = contender.callers ?? 1;
    this.#batch = this.#callers > 1 ? 16 : 1;
  }

  /** Also finds the batch size. */
  async warmUp(ms: number): Promise<void> {
    await this.contender.before?.();
    for (const untilMs = performance.now() + ms; performance.now() < untilMs; ) {
      const startMs = performance.now();
      await this.#runBatch();
      if (performance.now() - startMs < BATCH_MS) this.#batch = Math.ceil(this.#batch * 1.5);
    }
    await this.contender.after?.();
  }

  async measureRate(ms: number): Promise<void> {
    const bench = new Bench({ time: ms, iterations: 1, warmup: false, throws: true });
    bench.add(this.contender.name, () => this.#runBatch(), { async: true });
    const [task] = await this.#turn(() => bench.run());
    assert(task?.result.state === "completed");
    // tinybench's own throughput is a mean of rates, which hides pauses.
    this.#rates.push((task.runs * this.#batch * this.#callers * 1000) / task.result.totalTime);
  }

  async measureLatency(ms: number): Promise<void> {
    await this.#turn(() => {
      const untilMs = performance.now() + ms;
      return Promise.all(times(this.#callers, () => this.#loop.sample(untilMs, this.#latenciesMs)));
    });
  }

  checkSameSizes(other: Lane<Input>): void {
    const theirs = other.#loop.sizes;
    const differs = this.#loop.sizes.some(
      (size, at) => size >= 0 && theirs[at] !== -1 && theirs[at] !== size,
    );
    assert(!differs, `${other.contender.name} and ${this.contender.name} differed while being timed.`);
  }

  timing(): Timing {
    return {
      ...timingOf(this.contender.name, this.#rates, this.#latenciesMs),
      hitRate: this.contender.counters && this.#checkedHitRate(),
    };
  }

  async #runBatch(): Promise<void> {
    await Promise.all(times(this.#callers, () => this.#loop.run(this.#batch)));
    // Timed too: what a contender does in the background, such as following changes, is part of its cost.
    await setImmediate();
  }

  async #turn<T>(work: () => Promise<T>): Promise<T> {
    const count = () => ({ calls: this.#loop.calls(), hits: 0, misses: 0, ...this.contender.counters?.() });
    await this.contender.before?.();
    const start = count();
    const result = await work();
    const end = count();
    for (const key of ["calls", "hits", "misses"] as const) this.#counted[key] += end[key] - start[key];
    await this.contender.after?.();
    return result;
  }

  #checkedHitRate(): number {
    const { name, expect = "hits" } = this.contender;
    const { calls, hits, misses } = this.#counted;
    const asExpected = {
      // A warm read still waits for Redis if a pause has outlasted the lease: at most once a turn, or so.
      hits: hits > 0 && misses <= this.#rates.length + 1 + calls / 10_000,
      misses: hits === 0,
      either: true,
    }[expect];
    const seen = `${hits} hits and ${misses} misses in ${calls} calls`;
    assert(asExpected && hits + misses >= calls, `${name} should show ${expect}, but counted ${seen}.`);
    return hits / (hits + misses);
  }
}
