import { expect, it } from "vitest";
import { parseUrl } from "../../src/redis/transport/url.ts";
import { APP, put, refused } from "../../src/testing/fixtures.ts";
import { ask } from "../faults/pair.ts";
import { client, openApps, PASSWORD, server } from "./support.ts";

it("a Sentinel URL gives its hosts, both logins and TLS for both", () => {
  const url =
    "REDISS+sentinel://ann:p%40ss@one,[::1]:5000/my%20set/2?sentinelUsername=bo&sentinelPassword=a+b=%26";
  expect(parseUrl(url)).toEqual({
    sentinels: [
      { host: "one", port: 26379 },
      { host: "::1", port: 5000 },
    ],
    name: "my set",
    db: 2,
    username: "ann",
    password: "p@ss",
    sentinelUsername: "bo",
    sentinelPassword: "a+b=&",
    tls: {},
    sentinelTLS: {},
    enableTLSForSentinelMode: true,
  });
});

it.each([
  "redis+sentinel://:hunter2@one",
  "redis+sentinel://:hunter2@one,/main",
  "redis+sentinel://:hunter2@one:port/main",
  "redis+sentinel://:hunter2@one/main/first",
  "redis+sentinel://ann:123/hunter2@one/0",
  "redis+sentinel://one/main?password=hunter2",
  "redis+sentinel://one/main?sentinelPassword=hunter2%",
  "sentinel://:hunter2@one/main",
  "redis://:hunter2@one,two",
])("%s is refused without its password", (url) => {
  expect(() => parseUrl(url)).toThrow(/^The Redis URL must have the form (?!.*hunter2)/);
});

it("the password of a Sentinel URL is that of Redis, and the sentinels have their own", async () => {
  const primary = await server(["--requirepass", PASSWORD]);
  const config = `requirepass watch+word
sentinel monitor main 127.0.0.1 ${primary.port} 1
sentinel auth-pass main "${PASSWORD}"
`;
  const sentinel = await server([], { config, args: ["--sentinel"] });
  const url = `redis+sentinel://:${encodeURIComponent(PASSWORD)}@127.0.0.1:${sentinel.port}/main/3`;
  await put(await openApps({ url: `${url}?sentinelPassword=watch+word` }), APP);
  expect(await client({ port: primary.port, password: PASSWORD, db: 3 }).dbsize()).toBeGreaterThan(0);

  for (const query of ["", "?sentinelPassword=hunter2"]) {
    const message = await refused("storage_error", openApps({ url: url + query }));
    expect(message).toContain("sentinelPassword");
    expect(message).not.toMatch(/hunter2|s3cret/);
  }
  const asServer = openApps({ url: `redis://:watch+word@127.0.0.1:${sentinel.port}` });
  expect(await refused("storage_error", asServer)).toContain("redis+sentinel");
});

it("a store asks a plain server once whether it is a Cluster", async () => {
  const redis = await server();
  await put(await openApps({ url: redis.url }), APP);
  expect(await ask(redis, "INFO", "commandstats")).toMatch(/^cmdstat_cluster(\|slots)?:calls=1,/m);
});
