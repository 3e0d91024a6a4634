import { setTimeout as sleep } from "node:timers/promises";
import type { Fleet } from "./fleet.ts";
import { asOperator } from "./pair.ts";
import type { SentinelSet } from "./sentinel-set.ts";

/** A cut-off primary may be believed for this long. */
const CUT_OFF_WITHIN_MS = 5000;

/** Each one ends with everything healed. The fleet's even slots are `nearby`. */
export const SENTINEL_FAULTS: Record<
  string,
  (scene: { fleet: Fleet; set: SentinelSet }) => Promise<unknown>
> = {
  "SENTINEL FAILOVER": ({ fleet, set }) =>
    fleet.rewind({ kind: "failover" }, async () => {
      const old = await set.primary();
      await set.orderFailover();
      await set.untilReplaced(old);
      await sleep(500);
      await set.rejoin(old);
    }),
  "partition with two live primaries": ({ fleet, set }) =>
    fleet.rewind({ kind: "failover" }, async () => {
      const old = await set.primary();
      const borders = [old.front, ...set.sentinels.map(({ front }) => front)];
      for (const proxy of borders) proxy.silence();
      const [promoted] = await Promise.all([set.untilReplaced(old), sleep(CUT_OFF_WITHIN_MS)]);
      // Spares the 30 s for which the other side's writes would pause.
      await asOperator(promoted, (store) => store.replicas(1));
      await fleet.recovered([1, 3]);
      await sleep(1000);
      for (const proxy of borders) proxy.cut();
      for (const proxy of borders) proxy.heal();
      await set.rejoin(old);
    }),
};
