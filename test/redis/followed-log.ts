import { Redis } from "ioredis";
import { expect, onTestFinished } from "vitest";
import { decodeLogRecord } from "../../src/redis/format/log.ts";
import { ChangeLog } from "../../src/redis/log/change-log.ts";
import { Follower } from "../../src/redis/log/follower.ts";
import { parseStoreOptions } from "../../src/redis/options.ts";
import { Connection } from "../../src/redis/transport/connection.ts";
import { put } from "../../src/testing/fixtures.ts";
import { connect } from "../apps/support/stores.ts";
import { redisUrl, uniqueNamespace } from "../support/index.ts";
import { manualClock } from "./manual-clock.ts";

/**
 * A started follower with a lease of 100 ms on a manual clock, over a real change log. Each call that it
 * makes is noted in `calls`. `hold(name)` keeps back the outcome of the next such call, for the test to
 * `pass` or `fail`. Waits for a change are always held, so the follower syncs only when a test makes it.
 */
export async function followedLog(cache = {}) {
  const options = { url: redisUrl(), namespace: uniqueNamespace() };
  const settings = parseStoreOptions({ ...options, onError() {}, cache: { maxStalenessMs: 100, ...cache } });
  const [writer, admin] = [await connect({ ...options, cache: false }), new Redis(options.url)];
  const connection = new Connection(settings, "apps");
  const currentTip = async () => (await connection.read("inspect", [], [])).tip;
  const [calls, waits, holds] = [[], [], new Map()];

  const noted =
    (name, call) =>
    async (...args) => {
      calls.push(name);
      const held = holds.get(name);
      holds.delete(name);
      const result = await call(...args);
      if (held) await new Promise((pass, fail) => held({ pass, fail }));
      return result;
    };
  const real = new ChangeLog(connection);
  const log = {
    replay: noted("replay", real.replay.bind(real)),
    peekTip: noted("peek", real.peekTip.bind(real)),
    waitForChange: (_, waitMs) => new Promise((pass, fail) => waits.push({ pass, fail, waitMs })),
  };
  const mirror = {
    applied: [],
    apply: (records) => mirror.applied.push(...records.map(({ revision }) => revision)),
    build: noted("build", currentTip),
  };

  let writes = 0;
  /** Another replica's write. Gives the tip that it leads to. */
  const write = () => put(writer, `com.example.n${writes++}`).then(currentTip);
  await write();
  const clock = manualClock();
  const follower = new Follower(log, mirror, settings, clock);
  onTestFinished(() => [follower.close(), connection.close(), admin.disconnect()]);
  await follower.start();
  expect(calls.splice(0)).toEqual(["build", "replay"]);
  clock.skip(1);

  return {
    ...{ follower, clock, mirror, calls, waits, write, currentTip },
    lastRecord: async () =>
      decodeLogRecord((await admin.xrevrangeBuffer(connection.keys.log, "+", "-", "COUNT", 1))[0]),
    /** Resolves when Redis has answered the call. */
    hold: (name) => new Promise((resolve) => holds.set(name, resolve)),
    /** Writes twice, and trims the log past the follower. */
    async outrun() {
      await write();
      await write();
      await admin.xtrim(connection.keys.log, "MAXLEN", 1);
    },
  };
}
