import { setImmediate } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { Damage, unavailable } from "../../src/redis/errors.ts";
import { Diverged } from "../../src/redis/log/change-log.ts";
import { followedLog } from "./followed-log.ts";
import { outcomeOf } from "./manual-clock.ts";

const throwing = (error) => () => {
  throw error;
};

describe("reads", () => {
  it("a read within the lease asks Redis nothing", async () => {
    const { follower, calls } = await followedLog();
    await follower.catchUp(false);
    expect([follower.isCurrent(), calls]).toEqual([true, []]);
  });

  it.each([
    ["a fresh read within the lease", true, 0],
    ["a read after the lease", false, 100],
  ])("%s waits for a sync, which applies each record once", async (_, fresh, laterMs) => {
    const { follower, clock, mirror, write } = await followedLog();
    await write();
    await write();
    clock.skip(laterMs);
    await follower.catchUp(fresh);
    await follower.catchUp(true);
    expect(mirror.applied).toEqual([2, 3]);
  });

  it.each(["peek", "replay"])("bounded staleness: a slow %s renews from when it was sent", async (name) => {
    const { follower, clock, write, hold } = await followedLog();
    if (name === "replay") await write();
    const [held, syncing] = [hold(name), follower.catchUp(true)];
    const { pass } = await held;
    clock.skip(99);
    pass();
    await syncing;
    expect(follower.isCurrent()).toBe(true);
    clock.skip(1);
    expect(follower.isCurrent()).toBe(false);
  });

  it("a look at the tip serves as a sync only while the last sync found nothing", async () => {
    const { follower, calls, write } = await followedLog();
    const sync = () => follower.catchUp(true).then(() => calls.splice(0).join());
    expect(await sync()).toBe("peek");
    await write();
    expect([await sync(), await sync(), await sync()]).toEqual(["peek,replay", "replay", "peek"]);
  });

  it("every call ends: a read whose sync hangs fails at the timeout, which is its only timer", async () => {
    const { follower, clock, hold } = await followedLog();
    clock.skip(100);
    const [held, outcome] = [hold("peek"), outcomeOf(follower.catchUp(false))];
    await held;
    expect(clock.timers.size).toBe(1);
    await clock.advance(5000);
    expect(await outcome()).toMatch(/did not catch up/);
  });
});

describe("own writes", () => {
  it("a write whose record is the next is taken in with no sync, and the lease stands", async () => {
    const { follower, mirror, calls, write, lastRecord } = await followedLog();
    await follower.onWritten(await write(), await lastRecord());
    expect([follower.isCurrent(), mirror.applied, calls]).toEqual([true, [2], []]);
  });

  it("no gaps: after another's write it waits for a sync, and the lease stands", async () => {
    const { follower, mirror, write, lastRecord, hold } = await followedLog();
    await write();
    const [held, outcome] = [
      hold("replay"),
      outcomeOf(follower.onWritten(await write(), await lastRecord())),
    ];
    const { pass } = await held;
    expect([await outcome(), follower.isCurrent()]).toEqual(["waiting", true]);
    pass();
    expect([await outcome(), follower.isCurrent(), mirror.applied]).toEqual(["done", true, [2, 3]]);
  });

  it("no forks: a record from a primary that did not keep it is not taken in", async () => {
    const { follower, mirror, write, lastRecord, currentTip } = await followedLog();
    const before = await currentTip();
    await write();
    await follower.onWritten(before, await lastRecord());
    expect(mirror.applied).toEqual([]);
  });

  it("once: a record is not taken in while a sync runs, but right after it", async () => {
    const { follower, mirror, calls, write, lastRecord, hold } = await followedLog();
    const held = hold("peek");
    follower.catchUp(true);
    const { pass } = await held;
    const written = follower.onWritten(await write(), await lastRecord());
    expect(mirror.applied).toEqual([]);
    pass();
    await written;
    expect([mirror.applied, calls]).toEqual([[2], ["peek"]]);
  });

  it("read your writes: a write that the mirror does not get in time ends the lease, stale answers or not", async () => {
    const { follower, clock, write, hold } = await followedLog({ maxStalenessMs: 5000, staleIfErrorMs: 500 });
    const [held, written] = [hold("replay"), follower.onWritten(await write())];
    await held;
    await clock.advance(1000);
    await written;
    expect(follower.isCurrent()).toBe(false);
    const outcome = outcomeOf(follower.catchUp(false));
    await clock.advance(200);
    expect(await outcome()).toBe("waiting");
  });

  it("read your writes: with no lease a write waits for nothing, and no earlier sync can bring one", async () => {
    const { follower, clock, write, hold } = await followedLog();
    clock.skip(100);
    const [held, syncing] = [hold("peek"), follower.catchUp(false)];
    const { pass } = await held;
    await follower.onWritten(await write());
    pass();
    await syncing;
    expect(follower.isCurrent()).toBe(false);
  });

  it("a write that changed nothing leaves the lease", async () => {
    const { follower, currentTip } = await followedLog();
    await follower.onWritten(await currentTip());
    expect(follower.isCurrent()).toBe(true);
  });

  it("a write that may have landed ends the lease", async () => {
    const { follower } = await followedLog();
    follower.onWriteFailed();
    expect(follower.isCurrent()).toBe(false);
  });
});

describe("rebuilds", () => {
  it("no gaps: a log that is trimmed past the mirror ends the lease until a rebuild", async () => {
    const { follower, clock, mirror, outrun, hold } = await followedLog();
    await outrun();
    const [held, syncing] = [hold("build"), follower.catchUp(true)];
    const { pass } = await held;
    expect(follower.isCurrent()).toBe(false);
    clock.skip(1);
    pass();
    await syncing;
    expect(follower.stats()).toEqual({ revision: 3, leaseAgeMs: 0, rebuilds: 1 });
    await follower.catchUp(true);
    expect([follower.isCurrent(), follower.stats().rebuilds, mirror.applied]).toEqual([true, 1, []]);
  });

  it("monotonic: with a stand-in no read waits for a rebuild, and the mirror then needs a later sync", async () => {
    const { follower, clock, mirror, outrun, hold } = await followedLog();
    mirror.hasStandIn = true;
    await outrun();
    const held = hold("build");
    await follower.catchUp(true);
    expect(follower.isBehind).toBe(true);
    clock.skip(1);
    (await held).pass();
    await expect.poll(() => follower.isBehind).toBe(false);
    expect(follower.isCurrent()).toBe(false);
    clock.skip(1);
    await follower.catchUp(false);
    expect(follower.isCurrent()).toBe(true);
  });

  it("no forks: a tip with the mirror's revision and another hash means a rebuild", async () => {
    const { follower, calls } = await followedLog();
    follower.point = { ...follower.point, hash: "of another history" };
    await follower.catchUp(true);
    expect(calls).toEqual(["peek", "replay", "build", "replay"]);
  });

  it("a rebuild that fails is still owed", async () => {
    const { follower, calls, outrun, hold } = await followedLog();
    await outrun();
    hold("build").then(({ fail }) => fail(new Error("lost")));
    await expect(follower.catchUp(true)).rejects.toThrow("lost");
    calls.length = 0;
    await follower.catchUp(true);
    expect(calls).toEqual(["build", "replay"]);
  });

  it("no gaps: records that could not be applied are given again, with no rebuild", async () => {
    const { follower, mirror, write } = await followedLog();
    const { apply } = mirror;
    await write();
    mirror.apply = throwing(new Error("not now"));
    await expect(follower.catchUp(true)).rejects.toThrow("not now");
    mirror.apply = apply;
    await follower.catchUp(true);
    expect([mirror.applied, follower.stats().rebuilds]).toEqual([[2], 0]);
  });

  it("a damaged record is passed by one rebuild, and the next in the same sync is reported", async () => {
    const { follower, mirror, write, hold } = await followedLog();
    mirror.apply = throwing(new Damage("a record"));
    await write();
    await follower.catchUp(true);
    await write();
    hold("build").then(({ pass }) => write().then(pass));
    await expect(follower.catchUp(true)).rejects.toThrow(/damaged/);
    expect(follower.stats().rebuilds).toBe(2);
  });

  it.each([
    ["during", () => Promise.reject(new Diverged())],
    ["after", async () => ({ revision: 1, hash: "of another history" })],
  ])("every sync ends: it gives up if the history changes %s each of five builds", async (_, build) => {
    const { follower, mirror, outrun } = await followedLog();
    let builds = 0;
    mirror.build = () => (++builds > 5 ? Promise.reject(new Error("a sixth build")) : build());
    await outrun();
    await expect(follower.catchUp(true)).rejects.toThrow(/kept changing/);
    expect(builds).toBe(5);
  });
});

describe("with staleIfErrorMs", () => {
  /** A read that began after the lease, and whose sync Redis has yet to be heard to answer. */
  async function lateRead({ fresh = false, laterMs = 100 } = {}) {
    const followed = await followedLog({ staleIfErrorMs: 500 });
    followed.clock.skip(laterMs);
    const [held, outcome] = [followed.hold("peek"), outcomeOf(followed.follower.catchUp(fresh))];
    return { ...followed, ...(await held), outcome };
  }

  it("a read is answered stale once its sync has taken 200 ms", async () => {
    const { follower, clock, outcome } = await lateRead();
    await clock.advance(199);
    expect(await outcome()).toBe("waiting");
    await clock.advance(1);
    expect([await outcome(), follower.isCurrent()]).toEqual(["done", true]);
  });

  it("a read is answered stale once its sync has failed", async () => {
    const { follower, fail, outcome } = await lateRead();
    fail(unavailable("it is down"));
    expect([await outcome(), follower.isCurrent()]).toEqual(["done", true]);
  });

  it("a write that failed in the outage does not end stale answers", async () => {
    const { follower, fail, outcome } = await lateRead();
    follower.onWriteFailed();
    fail(unavailable("it is down"));
    expect(await outcome()).toBe("done");
  });

  it("a mirror that has lost its place in the log is never answered from", async () => {
    const { follower, clock, outrun, hold } = await followedLog({ staleIfErrorMs: 500 });
    await outrun();
    clock.skip(100);
    const [held, outcome] = [hold("build"), outcomeOf(follower.catchUp(false))];
    (await held).fail(unavailable("it is down"));
    expect(await outcome()).toMatch(/it is down/);
  });

  it("bounded staleness: a sync that answers in time extends nothing, and leaves no timer", async () => {
    const { follower, clock, pass, outcome } = await lateRead();
    const timers = clock.timers.size;
    pass();
    expect([await outcome(), clock.timers.size]).toEqual(["done", timers - 1]);
    clock.skip(100);
    expect(follower.isCurrent()).toBe(false);
  });

  it.each([
    ["a fresh read", { fresh: true }],
    ["a read that outlasts the allowance", { laterMs: 450 }],
  ])("bounded staleness: %s is never answered stale", async (_, read) => {
    const { clock, fail, outcome } = await lateRead(read);
    await clock.advance(200);
    fail(unavailable("it is down"));
    expect(await outcome()).toMatch(/it is down/);
  });
});

describe("in the background", () => {
  it("a wake-up syncs with no read and no look at the tip, and waits again", async () => {
    const { mirror, calls, waits, write } = await followedLog();
    await write();
    waits[0].pass();
    await expect.poll(() => waits.length).toBe(2);
    expect([mirror.applied, calls]).toEqual([[2], ["replay"]]);
  });

  it.each([
    [400, 200],
    [10, 50],
    [60_000, 1000],
    [0, 1000],
  ])("with a lease of %i ms, it syncs at least every %i ms", async (maxStalenessMs, waitMs) => {
    expect((await followedLog({ maxStalenessMs })).waits).toMatchObject([{ waitMs }]);
  });

  it("no busy loop: after a failed wait it pauses", async () => {
    const { clock, calls, waits } = await followedLog();
    waits[0].fail(new Error("lost"));
    await setImmediate();
    await clock.advance(49);
    expect(calls).toEqual([]);
    await clock.advance(1);
    expect(calls).toEqual(["replay"]);
  });

  it("a steady stream of changes is taken in batches, and one after a quiet spell at once", async () => {
    const { clock, mirror, waits, write } = await followedLog({ maxStalenessMs: 1000 });
    async function wake(count) {
      await expect.poll(() => waits.length).toBe(count);
      await write();
      waits.at(-1).pass();
      await expect.poll(() => mirror.applied.at(-1) > count).toBe(true);
    }
    for (let count = 1; count <= 20; count++) await wake(count);
    await write();
    await write();
    await clock.advance(99);
    expect([mirror.applied.length, waits.length]).toEqual([20, 20]);
    await clock.advance(1);
    await expect.poll(() => mirror.applied.length).toBe(22);
    await clock.advance(1000);
    await wake(21);
    await expect.poll(() => mirror.applied.length).toBe(23);
  });

  it("no busy loop: after a failed sync it pauses, and then goes on", async () => {
    const { clock, waits, hold } = await followedLog();
    const held = hold("replay");
    waits[0].pass();
    (await held).fail(unavailable("it is down"));
    await setImmediate();
    expect(waits).toHaveLength(1);
    await clock.advance(50);
    expect(waits).toHaveLength(2);
  });

  it.each(["before", "after"])("close ends the lease, and a pause that begins %s it", async (when) => {
    const { follower, clock, waits } = await followedLog();
    await follower.catchUp(true);
    if (when === "after") follower.close();
    waits[0].fail(new Error("lost"));
    await setImmediate();
    if (when === "before") follower.close();
    expect([follower.isCurrent(), clock.timers.size]).toEqual([false, 0]);
  });

  it("close ends the loop", async () => {
    const { follower, waits, hold } = await followedLog();
    const held = hold("replay");
    waits[0].pass();
    follower.close();
    (await held).pass();
    await setImmediate();
    expect(waits).toHaveLength(1);
  });
});
