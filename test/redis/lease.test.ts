import { expect, it } from "vitest";
import { Lease } from "../../src/redis/log/lease.ts";
import { manualClock } from "./manual-clock.ts";

/** A lease of 100 ms that was renewed just now. */
function renewed(settings = {}) {
  const clock = manualClock();
  const lease = new Lease({ maxStalenessMs: 100, staleIfErrorMs: 0, ...settings }, clock);
  clock.skip(1);
  lease.renew(clock.now());
  return { clock, lease };
}

const STALE_IF_ERROR = { staleIfErrorMs: 500 };

it("no lease before a sync", () => {
  expect(new Lease({ maxStalenessMs: 100, staleIfErrorMs: 0 }, manualClock()).holds()).toBe(false);
});

it("bounded staleness: the lease ends at its bound, though no timer has run", () => {
  const { clock, lease } = renewed();
  clock.skip(99);
  expect(lease.holds()).toBe(true);
  clock.skip(1);
  expect(lease.holds()).toBe(false);
});

it("bounded staleness: the lease and its age count from when the sync was sent", () => {
  const { clock, lease } = renewed();
  const sentAt = clock.now();
  clock.skip(60);
  lease.renew(sentAt);
  expect(lease.ageMs).toBe(60);
  clock.skip(40);
  expect(lease.holds()).toBe(false);
});

it.each(["suspend", "revoke"])("%s ends the lease at once", (end) => {
  const { lease } = renewed();
  lease[end]();
  expect(lease.holds()).toBe(false);
});

it.each(["suspend", "revoke"])("only a sync sent after %s renews the lease", (end) => {
  const { clock, lease } = renewed();
  lease[end]();
  lease.renew(clock.now());
  expect(lease.holds()).toBe(false);
  clock.skip(1);
  lease.renew(clock.now());
  expect(lease.holds()).toBe(true);
});

it("no stale answers by default: a suspended lease is not extended, however young", () => {
  const { lease } = renewed();
  lease.suspend();
  expect([lease.extend(), lease.holds()]).toEqual([false, false]);
});

it("an extension ends staleIfErrorMs past the bound, and cannot be extended again", () => {
  const { clock, lease } = renewed(STALE_IF_ERROR);
  clock.skip(300);
  expect(lease.extend()).toBe(true);
  clock.skip(299);
  expect(lease.holds()).toBe(true);
  clock.skip(1);
  expect([lease.holds(), lease.extend()]).toEqual([false, false]);
});

it("a renewal ends an extension", () => {
  const { clock, lease } = renewed(STALE_IF_ERROR);
  lease.extend();
  lease.renew(clock.now());
  clock.skip(100);
  expect(lease.holds()).toBe(false);
});

it("a suspended lease may be extended", () => {
  const { lease } = renewed(STALE_IF_ERROR);
  lease.suspend();
  expect([lease.extend(), lease.holds()]).toEqual([true, true]);
});

it("read your writes: a revoked lease is not extended until a later sync", () => {
  const { clock, lease } = renewed(STALE_IF_ERROR);
  lease.revoke();
  expect([lease.extend(), lease.holds()]).toEqual([false, false]);
  clock.skip(1);
  lease.renew(clock.now());
  expect(lease.extendable).toBe(true);
});
