import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startProxy } from "../support/index.ts";
import { FAULTS } from "./faults.ts";
import { CACHES, Fleet, TIMEOUT_MS } from "./fleet.ts";
import type { History } from "./history.ts";
import { Pair } from "./pair.ts";
import { seeded } from "./random.ts";

interface RunSettings {
  seed: number;
  /** The run goes on until it has reached both. */
  operations: number;
  faults: number;
  onFault?(name: string, operationsSoFar: number): void;
}

/** Injects one fault after another under traffic. Every kind comes once, in random order, before any repeats. */
export async function runFaults({ seed, operations, faults, onFault }: RunSettings): Promise<History> {
  const random = seeded(seed);
  const dir = await mkdtemp(join(tmpdir(), "hotshelf-faults-"));
  const pair = await new Pair().start();
  const proxies = await Promise.all(CACHES.map(() => startProxy(pair.primary.port)));
  const fleet = new Fleet(seed, (slot) => ({ url: proxies[slot].url, minReplicas: 1 }));
  try {
    await fleet.recovered();
    const deck: string[] = [];
    for (let count = 0; count < faults || fleet.history.operations.length < operations; count++) {
      if (deck.length === 0) deck.push(...Object.keys(FAULTS));
      const [name] = deck.splice(random.below(deck.length), 1);
      onFault?.(name, fleet.history.operations.length);
      const [slot, durationMs] = [random.below(CACHES.length), 50 + random.below(1.3 * TIMEOUT_MS)];
      await FAULTS[name]({ fleet, pair, proxies, slot, durationMs, dumpFile: join(dir, "backup.rdb") });
      await fleet.recovered();
    }
    return await fleet.finish();
  } finally {
    fleet.kill();
    await Promise.all([pair.stop(), rm(dir, { recursive: true }), ...proxies.map((proxy) => proxy.close())]);
  }
}
