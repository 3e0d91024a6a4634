import fc from "fast-check";
import { expect, test } from "vitest";
import { entry, isOvertaken, onBothStores } from "./harness.ts";

const id = fc.constantFrom("a:1", "a:2", "a:3", "b:1", "b:2", "b:3");
const read = fc.oneof(
  id.map((each) => ["get", each]),
  fc.constantFrom(
    ["namespace", "a"],
    ["find", { "meta.on": true }],
    ["find", { ".name": "1", "meta.on": false }],
  ),
);
const transaction = fc.record({
  reads: fc.array(read, { maxLength: 2 }),
  id,
  on: fc.boolean(),
  deletes: fc.boolean(),
  writer: fc.nat(2),
});

function answer(snapshot, [method, argument]) {
  try {
    return snapshot[method](argument);
  } catch (error) {
    if (error.code !== "NOT_FOUND") throw error;
    return undefined;
  }
}

onBothStores("serializable", (start) => {
  test("no write skew or phantom: each commit read what its parent holds, and no other is refused", async () => {
    const counts = { moved: 0, refused: 0 };
    const rounds = fc.array(fc.array(transaction, { minLength: 2, maxLength: 4 }), {
      minLength: 15,
      maxLength: 20,
    });
    const property = fc.asyncProperty(rounds, async (all) => {
      const { entries, replica } = await start();
      const writers = [entries, await replica(), await replica()];
      let serial = 0;
      for (const round of all) {
        const base = await entries.currentVersion();
        const begun = await Promise.all(
          round.map(async ({ reads, id, on, deletes, writer }) => {
            const snapshot = await writers[writer].snapshot();
            const saw = reads.map((each) => answer(snapshot, each));
            // Through another snapshot, so that the write is blind.
            const old = answer(await entries.snapshot(), ["get", id]);
            const next = old && deletes ? undefined : entry(id, { on }, serial++);
            const changes = snapshot.changes()[next ? (old ? "update" : "create") : "delete"](next ?? id);
            const answersIn = (state) => [...reads, ["get", id]].map((each) => answer(state, each));
            return { changes, id, next, saw: [...saw, old], answersIn };
          }),
        );
        const outcomes = await Promise.allSettled(begun.map(({ changes }) => changes.apply()));
        const versions = (await entries.versions()).slice(base.id + 1);
        const states = await Promise.all(versions.map((version) => entries.snapshotAt(version)));
        expect(versions).toHaveLength(outcomes.filter(({ value }) => value).length);
        for (const [n, { value: version, reason }] of outcomes.entries()) {
          const { id, next, saw, answersIn } = begun[n];
          if (version) {
            expect(answersIn(await entries.snapshotAt(version.previous()))).toEqual(saw);
            expect(answer(await entries.snapshotAt(version), ["get", id])).toEqual(next);
            if (version.previous().id !== base.id) counts.moved++;
          } else {
            expect(reason).toSatisfy(isOvertaken);
            expect(states.map(answersIn)).not.toEqual(states.map(() => saw));
            counts.refused++;
          }
        }
      }
    });
    await fc.assert(property, { seed: 20, numRuns: 8, endOnFailure: true });
    expect(Math.min(counts.moved, counts.refused)).toBeGreaterThan(40);
  });
});
