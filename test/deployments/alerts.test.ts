import { expect, it, onTestFinished, vi } from "vitest";
import { APP, FRESH, latestOf, outwait, put, putVersions } from "../../src/testing/fixtures.ts";
import { ask } from "../faults/pair.ts";
import { openApps, openEntryStore, proxyTo, server } from "./support.ts";

const QUICK = { timeoutMs: 200, cache: { maxStalenessMs: 50 } };

function spyOnWarnings() {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  return () => warn.mock.calls.map(([warning]) => String(warning));
}

it.each([
  ["unavailable", openApps, (store) => latestOf(store, FRESH)],
  ["UNAVAILABLE", openEntryStore, (store) => store.head(true)],
])("onError hears of each outage once, with no read to meet it (%s)", async (code, open, read) => {
  const proxy = await proxyTo(await server());
  const onError = vi.fn();
  const store = await open({ url: proxy.url, onError, ...QUICK });
  for (const count of [1, 2]) {
    proxy.refuse();
    await expect.poll(() => onError.mock.calls).toHaveLength(count);
    await outwait(700);
    expect(onError.mock.calls).toMatchObject(Array(count).fill([{ code, retryable: true }]));
    proxy.heal();
    await expect.poll(() => read(store).then(() => true)).toBe(true);
  }
  await store.close();
  await outwait(50);
  expect(onError).toHaveBeenCalledTimes(2);
});

it("by default a rebuild is a process warning", async () => {
  const warnings = spyOnWarnings();
  const redis = await server();
  const proxy = await proxyTo(redis);
  const store = await openApps({ url: proxy.url });
  proxy.silence();
  await putVersions(await openApps({ url: redis.url, cache: false }), "1.0.0", "2.0.0", "3.0.0");
  await ask(redis, "XTRIM", "hotshelf:{hotshelf}:apps:log", "MAXLEN", 1);
  proxy.heal();
  expect(await latestOf(store, FRESH)).toBe("3.0.0");
  expect(warnings()).toEqual([expect.stringContaining("rebuilt")]);
});

it.each([
  ["throws", () => expect.unreachable("broken")],
  ["rejects", () => Promise.reject(new Error("broken"))],
])("an onError that %s becomes a warning, and the store goes on", async (_, onError) => {
  const warnings = spyOnWarnings();
  const proxy = await proxyTo(await server());
  const store = await openApps({ url: proxy.url, onError, ...QUICK });
  proxy.refuse();
  await expect.poll(warnings).toEqual([expect.stringMatching(/onError failed.*broken.*unavailable/)]);
  proxy.heal();
  await expect.poll(() => put(store, APP)).toBeDefined();
});
