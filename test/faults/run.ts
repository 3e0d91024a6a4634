import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startProxy } from "../support/index.ts";
import { FAULTS } from "./faults.ts";
import { CACHES, Fleet, TIMEOUT_MS } from "./fleet.ts";
import type { History } from "./history.ts";
import { Pair } from "./pair.ts";
import { seeded } from "./random.ts";
import { SENTINEL_FAULTS } from "./sentinel-faults.ts";
import { SentinelSet } from "./sentinel-set.ts";

interface RunSettings {
  seed: number;
  /** The run goes on until it has reached both. */
  operations: number;
  faults: number;
  /** The names of the faults, all of one set-up. */
  kinds: string[];
  onFault?(name: string, operationsSoFar: number): void;
}

async function startPair() {
  const dir = await mkdtemp(join(tmpdir(), "hotshelf-faults-"));
  const pair = await new Pair().start();
  const proxies = await Promise.all(CACHES.map(() => startProxy(pair.primary.port)));
  return {
    scene: { pair, proxies, dumpFile: join(dir, "backup.rdb") },
    optionsOf: (slot) => ({ url: proxies[slot].url }),
    stop: () =>
      Promise.all([pair.stop(), rm(dir, { recursive: true }), ...proxies.map((proxy) => proxy.close())]),
  };
}

async function startSentinelSet() {
  const set = await new SentinelSet().start();
  return {
    scene: { set },
    optionsOf: (slot) => ({ sentinel: set.client(slot % 2 === 0) }),
    stop: () => set.stop(),
  };
}

/** The names of the faults, by set-up. */
export const KINDS = { pair: Object.keys(FAULTS), Sentinel: Object.keys(SENTINEL_FAULTS) };

/** Injects one fault after another under traffic. Every kind comes once, in random order, before any repeats. */
export async function runFaults({ seed, operations, faults, kinds, onFault }: RunSettings): Promise<History> {
  const random = seeded(seed);
  const { scene, optionsOf, stop } = await (kinds[0] in FAULTS ? startPair() : startSentinelSet());
  const fleet = new Fleet(seed, optionsOf);
  try {
    await fleet.recovered();
    const deck: string[] = [];
    for (let count = 0; count < faults || fleet.history.operations.length < operations; count++) {
      if (deck.length === 0) deck.push(...kinds);
      const [name] = deck.splice(random.below(deck.length), 1);
      onFault?.(name, fleet.history.operations.length);
      const [slot, durationMs] = [random.below(CACHES.length), 50 + random.below(1.3 * TIMEOUT_MS)];
      await (FAULTS[name] ?? SENTINEL_FAULTS[name])({ fleet, slot, durationMs, ...scene });
      await fleet.recovered();
    }
    return await fleet.finish();
  } finally {
    fleet.kill();
    await stop();
  }
}
