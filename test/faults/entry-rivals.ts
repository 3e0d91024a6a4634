// Writers that each create an entry of their own, but only while no rival's exists. No two of them write the same
// id, so only what they read keeps them apart.
import { setTimeout as sleep } from "node:timers/promises";
import { CACHES } from "./fleet.ts";

/** How each reads its rivals. The key is also their kind. */
const READS = {
  "write skew": (snapshot, idOf) =>
    CACHES.flatMap((_, slot) => {
      try {
        return [snapshot.get(idOf(slot))];
      } catch (error) {
        if (error.code !== "NOT_FOUND") throw error;
        return [];
      }
    }),
  phantom: (snapshot) => snapshot.find({ ".kind": "phantom" }),
};

export function rivalsIn(entries) {
  const idsOf = (anomaly) => entries.filter(({ kind }) => kind === anomaly).map(({ id }) => id);
  return Object.fromEntries(Object.keys(READS).map((anomaly) => [anomaly, idsOf(anomaly)]));
}

export async function contend({ registry, record, slot, random }) {
  const kind = random.pick(Object.keys(READS));
  const idOf = (each) => `guarded:${kind} ${each}`;
  let changes;
  await record({ name: "snapshot" }, async () => {
    const snapshot = await registry.snapshot();
    const found = READS[kind](snapshot, idOf);
    changes =
      found.length > 0
        ? snapshot.changes().delete(found)
        : snapshot.changes().create({ id: idOf(slot), kind });
    return { rivals: rivalsIn(found) };
  });
  if (!changes) return;
  // Time for a rival to read the same.
  await sleep(random.below(100));
  await record({ name: `apply against ${kind}`, writes: {} }, async () => void (await changes.apply()));
}
