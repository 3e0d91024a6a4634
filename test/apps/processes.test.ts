import { expect, it } from "vitest";
import { APP, appVersion, FRESH } from "../../src/testing/fixtures.ts";
import {
  freePort,
  redisUrl,
  runNode,
  startNode,
  startProxy,
  startRedis,
  uniqueNamespace,
} from "../support/index.ts";
import { connect } from "./support/stores.ts";

const PRELUDE = `
  import { once } from "node:events";
  import { createRegistry } from "hotshelf";
  import { RedisDataStore } from "hotshelf/redis";
  const { options, version } = JSON.parse(process.env.INPUT);
  const store = await RedisDataStore.connect(options);
  const readyThenWait = () => (console.log("ready"), once(process.stdin.resume(), "end"));
`;
const given = (options, version?) => ({ env: { INPUT: JSON.stringify({ options, version }) } });
const CLEAN_EXIT = { code: 0, stderr: "" };

it("atomic: twenty processes store twenty versions at once, and the highest is latest", async () => {
  const options = { url: redisUrl(), namespace: uniqueNamespace(), timeoutMs: 30_000 };
  const source = `${PRELUDE} await readyThenWait(); await store.putVersion({ version }); await store.close();`;
  const writers = Array.from({ length: 20 }, (_, index) =>
    startNode(source, given(options, appVersion(APP, `1.${(index * 7) % 20}.0`))),
  );
  await Promise.all(writers.map((writer) => writer.nextLine()));
  for (const { child } of writers) child.stdin.end();
  for (const { exited } of writers) expect(await exited).toMatchObject(CLEAN_EXIT);
  const store = await connect(options);
  expect(await store.getLatest(APP, FRESH)).toMatchObject({
    versionCount: 20,
    latest: { version: "1.19.0" },
  });
});

it.each([true, false])("close() ends a watcher and lets the process exit (cache: %s)", async (cache) => {
  const source = `${PRELUDE}
    const registry = createRegistry({ store });
    const watching = (async () => { for await (const event of registry.watch()); })();
    await registry.register("examples/apps/hello");
    await registry.load("com.example.hello");
    await store.close();
    await watching;
    await store.close();`;
  expect(
    await runNode(source, given({ url: redisUrl(), namespace: uniqueNamespace(), cache })),
  ).toMatchObject(CLEAN_EXIT);
});

it.each(["refuse", "silence"])(
  "close() rejects a waiting call and lets the process exit (%s)",
  async (fault) => {
    const server = await startRedis();
    const proxy = await startProxy(server.port);
    const source = `${PRELUDE}
    await readyThenWait();
    const calls = [store.putVersion({ version }), store.getLatest(version.id, { fresh: true })];
    const codes = Promise.all(calls.map((call) => call.catch((error) => error.code)));
    await store.close();
    console.log(String(await codes));`;
    const { child, nextLine, exited } = startNode(
      source,
      given({ url: proxy.url, timeoutMs: 600_000 }, appVersion(APP)),
    );
    await nextLine();
    proxy[fault]();
    child.stdin.end();
    const result = await exited;
    await proxy.close().then(server.stop);
    expect(result).toEqual({ ...CLEAN_EXIT, stdout: "ready\nunavailable,unavailable\n" });
  },
);

it("a failed connect is unavailable, tells no password, and lets the process exit", async () => {
  const source = `
    import { RedisDataStore } from "hotshelf/redis";
    await RedisDataStore.connect(JSON.parse(process.env.INPUT).options).catch(console.log);`;
  const port = await freePort();
  const result = await runNode(
    source,
    given({ url: `redis://user:hunter2@127.0.0.1:${port}`, timeoutMs: 300 }),
  );
  expect(result).toMatchObject(CLEAN_EXIT);
  expect(result.stdout).toMatch(/code: .*'unavailable'/);
  expect(result.stdout).toContain(String(port));
  expect(result.stdout).not.toContain("hunter2");
});
