import { writeFile } from "node:fs/promises";
import { Session } from "node:inspector/promises";
import { join } from "node:path";
import { createRegistry, type Registry } from "hotshelf";
import { RedisDataStore, type RedisStoreOptions } from "hotshelf/redis";
import type { Redis } from "ioredis";
import { Catalog } from "../data/catalog.ts";
import { Random } from "../data/random.ts";
import { type Contender, type OneOff, type Race, race, raceOneOffs, runAlone } from "./race.ts";
import { connectRedis } from "./redis.ts";
import { type Figure, type Finding, speedup, type Target, type Timing } from "./results.ts";
import { catalogNamespace, type Settings } from "./settings.ts";

/** A bound that holds whatever a case reads: all of the heap that a job gets. */
const AMPLE_BYTES = 8 * 2 ** 30;

const PROFILE_MS = 3000;

export interface Replica {
  store: RedisDataStore;
  registry: Registry;
  counters(): { hits: number; misses: number };
}

/** How the subject is set against a contender: as a share of its rate, as a multiple, or as times slower. */
export interface Versus {
  as: "share" | "faster" | "slower";
  target?: Target;
}

export interface Entrant<Input, Output> extends Contender<Input, Output> {
  versus?: Versus;
}

interface Comparison<Input, Output> extends Omit<Race<Input, Output>, "contenders"> {
  /** The subject first. A string gives the reason why a contender is left out. */
  contenders: (Entrant<Input, Output> | string)[];
  notes?: string[];
  /** A factor, for work that is slow or comes in bursts. */
  longerTurns?: number;
  figures?(timings: Timing[]): Figure[];
}

/** What a suite works with: one catalog size, in a process of its own. */
export class Context {
  readonly settings: Settings;
  readonly apps: number;
  readonly namespace: string;
  readonly random = new Random(4);
  readonly report: (finding: Finding) => void;
  #catalog: Catalog | undefined;

  constructor(settings: Settings, apps: number, report: (finding: Finding) => void) {
    this.settings = settings;
    this.apps = apps;
    this.namespace = catalogNamespace(settings, apps);
    this.report = report;
  }

  get catalog(): Catalog {
    this.#catalog ??= new Catalog(this.apps);
    return this.#catalog;
  }

  /** The same run at another size, which the suite must name in `alsoSeeds`. */
  at(apps: number): Context {
    return new Context(this.settings, apps, this.report);
  }

  /** The same catalog by another way, such as a proxy. */
  through(url: string): Context {
    return new Context({ ...this.settings, url }, this.apps, this.report);
  }

  redis(): Promise<Redis> {
    return connectRedis(this.settings.url);
  }

  /** A registry on the seeded catalog, with the default staleness. */
  async replica(options: RedisStoreOptions = {}, loadCacheBytes = AMPLE_BYTES): Promise<Replica> {
    const store = await RedisDataStore.connect({
      url: this.settings.url,
      namespace: this.namespace,
      cache: { maxBytes: AMPLE_BYTES },
      // A crowded machine should slow a run, not end it.
      timeoutMs: 30_000,
      ...options,
    });
    const registry = createRegistry({ store, loadCache: { maxBytes: loadCacheBytes } });
    return { store, registry, counters: () => store.stats() };
  }

  /** Runs a case that has a target, unless `--cases` leaves it out. */
  async case(name: string, run: (name: string) => Promise<unknown>): Promise<void> {
    if (name.toLowerCase().includes(this.settings.cases?.toLowerCase() ?? "")) await run(name);
  }

  /** A case without a target, which the short run leaves out. */
  async extra(name: string, run: (name: string) => Promise<unknown>): Promise<void> {
    if (this.settings.extras) await this.case(name, run);
  }

  /** Runs a case that uses server-wide commands or counters, or a proxy, only on the run's own Redis. */
  async onOwnRedis(name: string, run: () => Promise<unknown>): Promise<void> {
    if (this.settings.ownsRedis) await run();
    else this.report({ name, figures: [], notes: [`"${name}" is left out: it needs a Redis of its own.`] });
  }

  /** Races the contenders, and reports the subject's ratio to each that has a `versus`. */
  async compare<Input, Output>(name: string, comparison: Comparison<Input, Output>): Promise<void> {
    const contenders = comparison.contenders.filter((each) => typeof each !== "string");
    const reasons = comparison.contenders.filter((each) => typeof each === "string");
    const { rounds, turnMs } = this.settings.effort;
    const effort = { rounds, turnMs: turnMs * (comparison.longerTurns ?? 1) };
    const timings = await race({ ...comparison, contenders }, effort);
    const figures = [...ratios(contenders, timings), ...(comparison.figures?.(timings) ?? [])];
    this.report({ name, timings, figures, notes: [...(comparison.notes ?? []), ...reasons] });
    await this.profile(name, () =>
      runAlone(contenders[0] as Contender<Input>, comparison.inputs, PROFILE_MS),
    );
  }

  async compareOneOffs(name: string, contenders: (OneOff & { versus?: Versus })[], rounds: number) {
    const timings = await raceOneOffs(contenders, rounds);
    this.report({ name, timings, figures: ratios(contenders, timings) });
  }

  /** With `--profile`, does `work` once more under the profiler, so that no reported figure includes it. */
  async profile(name: string, work: () => Promise<unknown>): Promise<void> {
    if (!this.settings.profileDir) return;
    const session = new Session();
    session.connect();
    await session.post("Profiler.enable");
    await session.post("Profiler.setSamplingInterval", { interval: 200 });
    await session.post("Profiler.start");
    await work();
    const { profile } = await session.post("Profiler.stop");
    session.disconnect();
    const file = `${`${name} ${this.apps}`.replaceAll(/[^\w-]+/g, "_")}.cpuprofile`;
    await writeFile(join(this.settings.profileDir, file), JSON.stringify(profile));
  }
}

function ratios(contenders: { versus?: Versus }[], timings: Timing[]): Figure[] {
  return contenders.flatMap(({ versus }, index) =>
    versus ? [ratio(timings[0] as Timing, timings[index] as Timing, versus)] : [],
  );
}

function ratio(subject: Timing, other: Timing, { as, target }: Versus): Figure {
  const value = speedup(subject, other);
  if (as === "share") return { label: `of ${other.contender}`, value, unit: "%", target };
  if (as === "faster") return { label: `as fast as ${other.contender}`, value, unit: "×", target };
  return { label: `the time of ${other.contender}`, value: 1 / value, unit: "×", target };
}

export function share(atLeast?: number, apps?: Target["apps"]): Versus {
  return { as: "share", target: atLeast === undefined ? undefined : { atLeast, apps } };
}

export function faster(atLeast?: number, apps?: Target["apps"]): Versus {
  return { as: "faster", target: atLeast === undefined ? undefined : { atLeast, apps } };
}

export function slower(atMost?: number, apps?: Target["apps"]): Versus {
  return { as: "slower", target: atMost === undefined ? undefined : { atMost, apps } };
}
