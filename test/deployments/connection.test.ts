import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { APP, latestOf, put } from "../../src/testing/fixtures.ts";
import { openApps, proxyTo, server } from "./support.ts";

it("a busy store reconnects after an outage, though its older calls keep running out of time", async () => {
  const proxy = await proxyTo(await server());
  const store = await openApps({ url: proxy.url, cache: false, timeoutMs: 1000 });
  await put(store, APP);
  proxy.refuse();
  const outcomes = [];
  const traffic = setInterval(
    () =>
      latestOf(store)
        .catch(({ code }) => code)
        .then((each) => outcomes.push(each)),
    5,
  );
  onTestFinished(() => clearInterval(traffic));
  await expect.poll(() => outcomes).toContain("unavailable");
  await sleep(500);
  proxy.heal();
  await expect.poll(() => outcomes.at(-1)).toBe("1.0.0");
});
