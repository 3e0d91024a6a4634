import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { SUITES, type Suite } from "../suites/index.ts";
import { type Message, startJob } from "./processes.ts";
import type { Report } from "./report.ts";
import type { Finding } from "./results.ts";
import type { Settings } from "./settings.ts";

const SEED_MODULE = new URL("seed.ts", import.meta.url).href;

/** Seeds each size once, and runs each suite at each size in a process of its own. */
export class Runner {
  readonly failures: string[] = [];
  readonly #settings: Settings;
  readonly #report: Report;
  readonly #seeded = new Set<string>();
  readonly #running = new Set<ChildProcess>();
  #stopped = false;

  constructor(settings: Settings, report: Report) {
    this.#settings = settings;
    this.#report = report;
  }

  async run(suite: string, sizes: number[]): Promise<void> {
    const { catalog = true, onlySize, plainRedis, alsoSeeds } = SUITES[suite] as Suite;
    const module = new URL(`../suites/${suite}.ts`, import.meta.url).href;
    const ownSizes = onlySize ? [onlySize(this.#settings.scale)] : sizes;
    for (const apps of catalog ? ownSizes : [undefined]) {
      if (apps !== undefined) {
        const needed = [apps, ...(alsoSeeds?.(apps, this.#settings.scale) ?? [])];
        await Promise.all([
          ...needed.map((size) => this.#seed("seedRegistry", size)),
          plainRedis && this.#seed("seedPlainRedis", apps),
        ]);
      }
      const report = (finding: Finding) => this.#report.add({ suite, apps, ...finding });
      if (!(await this.#job(module, "run", apps ?? 0, report))) {
        this.failures.push(apps ? `${suite} at ${apps} apps` : suite);
      }
    }
  }

  /** Resolves once no process of the run is left to write to Redis. */
  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all(
      [...this.#running].map((child) => {
        // Each job leads a process group, which holds its helpers.
        process.kill(-(child.pid as number), "SIGKILL");
        return once(child, "close");
      }),
    );
  }

  async #seed(name: string, apps: number): Promise<void> {
    if (this.#seeded.has(name + apps)) return;
    this.#seeded.add(name + apps);
    if (name === "seedRegistry") console.log(`\nSeeding ${apps.toLocaleString("en-US")} apps…`);
    if (!(await this.#job(SEED_MODULE, name, apps))) throw new Error(`Seeding ${apps} apps failed.`);
  }

  async #job(module: string, name: string, apps: number, report?: (finding: Finding) => void) {
    if (this.#stopped) throw new Error("Stopped.");
    const child = startJob({ module, name, apps, settings: this.#settings }, { detached: true });
    this.#running.add(child);
    child.on("exit", () => this.#running.delete(child));
    child.on("message", (message: Message) => "finding" in message && report?.(message.finding));
    const [code] = await once(child, "close");
    if (this.#stopped) throw new Error("Stopped.");
    return code === 0;
  }
}
