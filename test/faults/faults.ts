import { setTimeout as sleep } from "node:timers/promises";
import type { FaultProxy } from "../support/index.ts";
import { type Fleet, TIMEOUT_MS } from "./fleet.ts";
import { now } from "./history.ts";
import { ask, asOperator, type Pair } from "./pair.ts";

interface Scene {
  fleet: Fleet;
  pair: Pair;
  /** Each replica's way to Redis. */
  proxies: FaultProxy[];
  /** The replica that a fault of one replica strikes. */
  slot: number;
  /** Random, and at times longer than the replicas' `timeoutMs`. */
  durationMs: number;
  dumpFile: string;
}

const WRITE_SCRIPT = /:results\r\n/;
/** An upload, or the switch that follows it. */
const RELEASE_SCRIPT = /\x7f\d{16}/;

function onProxy(begin: (proxy: FaultProxy, durationMs: number) => void) {
  return async ({ proxies, slot, durationMs }: Scene) => {
    begin(proxies[slot], durationMs);
    await sleep(durationMs);
    proxies[slot].heal();
  };
}

/** Each one ends with everything healed. */
export const FAULTS: Record<string, (scene: Scene) => Promise<unknown>> = {
  "cut connections": async ({ proxies }) => {
    for (let cuts = 0; cuts < 5; cuts++) {
      for (const proxy of proxies) proxy.cut();
      await sleep(30);
    }
  },
  "refused connections": onProxy((proxy) => proxy.refuse()),
  "silent connections": onProxy((proxy) => proxy.silence()),
  "slow connections": onProxy((proxy, durationMs) => proxy.delay(durationMs / 8)),
  "requests that arrive after their deadline": (scene) =>
    onProxy((proxy) => proxy.holdRequests())({ ...scene, durationMs: 2 * TIMEOUT_MS }),
  "held replies": onProxy((proxy) => proxy.holdReplies()),
  "lost replies": async ({ proxies }) => {
    await Promise.all(
      proxies.map(async (proxy) => {
        for (let losses = 0; losses < 5; losses++) {
          await Promise.race([proxy.loseReply(WRITE_SCRIPT), sleep(TIMEOUT_MS)]);
        }
        proxy.heal();
      }),
    );
  },
  "SCRIPT FLUSH": ({ pair }) => ask(pair.primary, "SCRIPT", "FLUSH"),
  "kill -9 of Redis": async ({ pair }) => {
    await pair.primary.restart();
    await pair.replicate();
  },
  "kill -9 of a writer": (scene) => killAt(WRITE_SCRIPT, scene),
  "kill -9 of Redis in a release": async ({ pair, proxies }) => {
    await Promise.race([...proxies.map((proxy) => proxy.holdReply(RELEASE_SCRIPT)), sleep(TIMEOUT_MS)]);
    await pair.primary.restart();
    for (const proxy of proxies) proxy.heal();
    await pair.replicate();
  },
  "kill -9 of a deployer": (scene) => killAt(RELEASE_SCRIPT, scene),
  "paused process": async ({ fleet, slot, durationMs }) => {
    fleet.signal(slot, "SIGSTOP");
    await sleep(durationMs);
    fleet.signal(slot, "SIGCONT");
  },
  "log trimmed past a reader": async ({ pair, proxies, slot }) => {
    proxies[slot].refuse();
    await sleep(200);
    for (const log of await ask(pair.primary, "KEYS", "*:log")) {
      await ask(pair.primary, "XTRIM", log, "MAXLEN", 1);
    }
    proxies[slot].heal();
  },
  // Nothing is gone, to the checker, until the repair.
  flush: async ({ fleet, pair, durationMs }) => {
    await ask(pair.primary, "FLUSHALL");
    await sleep(durationMs);
    await fleet.rewind({ kind: "flush" }, () => asOperator(pair.primary, (store) => store.repair()));
  },
  "empty restart": ({ fleet, pair, slot }) =>
    pair.withoutData(async () => {
      await sleep(500);
      await fleet.killAndRestart(slot);
      await sleep(TIMEOUT_MS);
    }),
  "close under load": async ({ fleet, proxies, slot }) => {
    proxies[slot].holdRequests();
    await sleep(100);
    const restarted = fleet.closeAndRestart(slot);
    await sleep(200);
    proxies[slot].heal();
    await restarted;
  },
  "restore of an older dump": async ({ fleet, pair, durationMs, dumpFile }) => {
    const start = now();
    await pair.dump(dumpFile);
    const dump = { start, end: now() };
    await sleep(durationMs);
    await fleet.rewind({ kind: "restore", dump }, () => pair.restore(dumpFile));
    await pair.replicate();
  },
  "full maxmemory": async ({ pair, durationMs }) => {
    await ask(pair.primary, "CONFIG", "SET", "maxmemory", 1);
    await sleep(durationMs);
    await ask(pair.primary, "CONFIG", "SET", "maxmemory", 0);
  },
  failover: failOver,
  "Redis replica that comes and goes": async (scene) => {
    const { fleet, pair, slot } = scene;
    await pair.withoutStandby(() => fleet.killAndRestart(slot));
    await fleet.recovered();
    await failOver(scene);
  },
};

async function failOver({ fleet, pair, proxies, durationMs }: Scene) {
  const redirect = (port: number) => {
    for (const proxy of proxies) proxy.redirect(port);
  };
  await fleet.rewind({ kind: "failover" }, () => pair.failOver(durationMs, redirect));
  await pair.replicate();
}

async function killAt(request: RegExp, { fleet, proxies, slot }: Scene) {
  await Promise.race([proxies[slot].holdReply(request), sleep(TIMEOUT_MS)]);
  const restarted = fleet.killAndRestart(slot);
  proxies[slot].heal();
  await restarted;
}
