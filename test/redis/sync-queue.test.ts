import { expect, it } from "vitest";
import { SyncQueue } from "../../src/redis/log/sync-queue.ts";
import { manualClock, outcomeOf } from "./manual-clock.ts";

/** Each sync that starts is added to `syncs`, and runs until the test ends it. */
function start(timeoutMs = 1000) {
  const clock = manualClock();
  const syncs = [];
  const sync = () => new Promise((succeed, fail) => syncs.push({ succeed, fail }));
  const queue = new SyncQueue(sync, timeoutMs, () => new Error("too late"), clock);
  async function call() {
    const outcome = outcomeOf(queue.next());
    await outcome();
    return outcome;
  }
  return { clock, syncs, queue, call };
}

it("callers of one turn share one sync and one promise", async () => {
  const { syncs, queue } = start();
  const promise = queue.next();
  expect(queue.next()).toBe(promise);
  const outcome = outcomeOf(promise);
  expect(await outcome()).toBe("waiting");
  syncs[0].succeed();
  expect([await outcome(), syncs.length]).toEqual(["done", 1]);
});

it("one sync at a time", async () => {
  const { syncs, call } = start();
  await call();
  await call();
  expect(syncs).toHaveLength(1);
});

it("fresh reads: a caller is served by a sync that starts after its call, and not by one under way", async () => {
  const { syncs, call } = start();
  const [first, second] = [await call(), await call()];
  syncs[0].succeed();
  expect([await first(), await second()]).toEqual(["done", "waiting"]);
  syncs[1].succeed();
  expect(await second()).toBe("done");
});

it("a served caller that asks again at once joins those who waited", async () => {
  const { syncs, queue, call } = start();
  const twice = outcomeOf(queue.next().then(() => queue.next()));
  await twice();
  await call();
  syncs[0].succeed();
  await twice();
  syncs[1].succeed();
  expect([await twice(), syncs.length]).toEqual(["done", 2]);
});

it("a failed sync fails its own callers, and the queue goes on", async () => {
  const { syncs, call } = start();
  const [first, second] = [await call(), await call()];
  syncs[0].fail(new Error("lost"));
  expect([await first(), await second()]).toEqual(["lost", "waiting"]);
  syncs[1].succeed();
  await second();
  await call();
  expect([await second(), syncs.length]).toEqual(["done", 3]);
});

it("every call ends: each caller fails at its own deadline, served or still waiting", async () => {
  const { clock, call } = start();
  const callers = [];
  for (let index = 0; index < 3; index++) {
    callers.push(await call());
    clock.skip(100);
  }
  const outcomes = () => Promise.all(callers.map((outcome) => outcome()));
  await clock.advance(699);
  expect(await outcomes()).toEqual(["waiting", "waiting", "waiting"]);
  await clock.advance(1);
  expect(await outcomes()).toEqual(["too late", "waiting", "waiting"]);
  await clock.advance(100);
  expect(await outcomes()).toEqual(["too late", "too late", "waiting"]);
});

it.each([
  [1000, 20],
  [50, 5],
])("with a timeout of %i ms, only callers within %i ms share a deadline", async (timeoutMs, apartMs) => {
  const { clock, queue, call } = start(timeoutMs);
  await call();
  const first = queue.next();
  clock.skip(apartMs);
  expect(queue.next()).toBe(first);
  clock.skip(1);
  expect(queue.next()).not.toBe(first);
});

it("no timer after close: neither an old one, a new caller's, nor one that was about to ring", async () => {
  const { clock, queue, call } = start();
  await call();
  const [ringing] = clock.timers;
  queue.close();
  expect(clock.timers.size).toBe(0);
  await call();
  expect(clock.timers.size).toBe(0);
  ringing.call();
  expect(clock.timers.size).toBe(0);
});
