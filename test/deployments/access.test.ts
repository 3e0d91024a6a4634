import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inspect } from "node:util";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { APP, listed, OTHER, put, refused } from "../../src/testing/fixtures.ts";
import { ask } from "../faults/pair.ts";
import { freePort, runNode } from "../support/index.ts";
import {
  client,
  documentedUser,
  expectBothRegistriesWork,
  login,
  openApps,
  openEntries,
  PASSWORD,
  replicated,
  server,
} from "./support.ts";

it("a password works, and a wrong or missing one is refused without being shown", async () => {
  const redis = await server(["--requirepass", PASSWORD]);
  await expectBothRegistriesWork(login(redis));
  const error = await openApps(login(redis, "", "wrong-secret")).catch((reason) => reason);
  expect(error).toMatchObject({ code: "storage_error", message: expect.stringContaining("WRONGPASS") });
  expect(inspect(error, { depth: 9, showHidden: true })).not.toContain("wrong-secret");
  expect(await refused("storage_error", openApps({ url: redis.url }))).toMatch(/NOAUTH|unauthenticated/);
});

describe("ACL users", () => {
  it("the documented writer and reader can do their work, and the reader cannot write", async () => {
    const { primary } = await replicated();
    const [writer, reader] = [
      await documentedUser(primary, "writer"),
      await documentedUser(primary, "reader"),
    ];
    await expectBothRegistriesWork(writer, reader);
    const store = await openApps(reader);
    expect(await refused("storage_error", put(store, OTHER))).toMatch(/may not run XADD, HSET.*Nothing was/);
    expect(await listed(store)).toEqual([APP]);
    await refused("storage_error", openApps({ ...writer, namespace: "other" }));
  });

  it("atomic: a user who lacks one command that writes need is refused before anything is written", async () => {
    const { primary } = await replicated();
    const admin = await openApps({ url: primary.url, namespace: "prod" });
    await put(admin, APP);
    const head = () => ask(primary, "GET", "hotshelf:{prod}:apps:head");
    const before = await head();
    for (const command of [
      "XADD",
      "HSET",
      "SET",
      "HDEL",
      "ZADD",
      "ZREM",
      "ZREMRANGEBYRANK",
      "ZLEXCOUNT",
      "WAIT",
    ]) {
      const store = await openApps(await documentedUser(primary, "writer", `-${command}`));
      for (const write of [() => put(store, APP, "2.0.0"), () => store.remove(APP, { allVersions: true })]) {
        expect(await refused("storage_error", write())).toContain(`may not run ${command},`);
      }
      await store.close();
    }
    expect(await head()).toEqual(before);
  });

  it("a database that cannot be selected is refused, and database 0 stays untouched", async () => {
    const redis = await server();
    const { url } = await documentedUser(redis, "writer", "-select");
    for (const target of [`${url}/3`, `${redis.url}/99`]) {
      await refused(
        "storage_error",
        openApps({ url: target, namespace: "prod" }).then((store) => put(store, APP)),
      );
    }
    await expectBothRegistriesWork({ url: `${redis.url}/3` });
    expect(await ask(redis, "DBSIZE")).toBe(0);
  });

  it("bounded staleness: no user is served by a Redis replica", async () => {
    const { standbys } = await replicated();
    const users = [
      await documentedUser(standbys[0], "reader"),
      await documentedUser(standbys[0], "writer", "-info"),
    ];
    for (const user of users) {
      expect(await refused("unavailable", openApps({ ...user, timeoutMs: 500 }))).toMatch(/replica/);
    }
  });
});

describe.each([
  ["denied by an ACL", [], (redis) => documentedUser(redis, "writer", "-info")],
  [
    "renamed away",
    ["--rename-command", "CONFIG", "", "--rename-command", "INFO", ""],
    ({ url }) => ({ url }),
  ],
])("CONFIG and INFO %s", (_, args, optionsFor) => {
  it("both registries work, with a warning about the eviction policy", async () => {
    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    await expectBothRegistriesWork(await optionsFor(await server(args)));
    expect(warn).toHaveBeenCalledWith(expect.any(String), { code: "HOTSHELF_UNKNOWN_EVICTION_POLICY" });
  });
});

describe("TLS", () => {
  async function tlsServer(authenticatesClients) {
    const dir = mkdtempSync(join(tmpdir(), "hotshelf-tls-"));
    onTestFinished(() => rmSync(dir, { recursive: true }));
    const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(dir, name));
    const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
    execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
    const port = await freePort();
    const settings = {
      port,
      "key-file": key,
      "cert-file": cert,
      "ca-cert-file": cert,
      "auth-clients": authenticatesClients,
    };
    await server(Object.entries(settings).flatMap(([name, value]) => [`--tls-${name}`, String(value)]));
    return { port, key, cert };
  }

  it("rediss:// trusts the authorities that Node trusts, and no other", async () => {
    const { port, cert } = await tlsServer("no");
    const url = `rediss://127.0.0.1:${port}`;
    expect(await refused("unavailable", openApps({ url }))).toMatch(/self.signed certificate/);
    await expect(openEntries({ url })).rejects.toMatchObject({ code: "UNAVAILABLE" });
    const program = `import { RedisDataStore } from "hotshelf/redis";
      const store = await RedisDataStore.connect({ url: "${url}" });
      console.log(JSON.stringify(await store.listLatest()));
      await store.close();`;
    const result = await runNode(program, { env: { NODE_EXTRA_CA_CERTS: cert } });
    expect(result).toMatchObject({ code: 0, stdout: '{"items":[]}\n' });
  });

  it("a host's client brings its own authority and client certificate", async () => {
    const { port, key, cert } = await tlsServer("yes");
    const tls = { ca: readFileSync(cert), cert: readFileSync(cert), key: readFileSync(key) };
    await expectBothRegistriesWork({ client: client({ port, tls }) });
  });
});

describe("a host's own client", () => {
  it("works whatever its options, in its database, and is left open", async () => {
    const redis = await server();
    const options = { protocol: 3, replyMapping: "resp3", stringNumbers: true, enableAutoPipelining: true };
    const own = client({ port: redis.port, db: 2, ...options });
    await expectBothRegistriesWork({ client: own });
    await (await openApps({ client: own })).close();
    expect(await own.exists("hotshelf:{hotshelf}:apps:rows")).toBe("1");
    expect(await ask(redis, "DBSIZE")).toBe(0);
  });

  it("is refused with a keyPrefix", async () => {
    const own = client({ port: (await server()).port, keyPrefix: "host:" });
    expect(await refused("invalid_query", openApps({ client: own }))).toContain("keyPrefix");
  });
});
