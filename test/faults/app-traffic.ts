import { createHash } from "node:crypto";
import { createRegistry } from "../../src/index.ts";
import { RedisDataStore } from "../../src/redis/index.ts";
import { appVersion } from "../../src/testing/fixtures.ts";
import { now } from "./history.ts";
import { hashOf, recorder, scribbleOn } from "./recorder.ts";
import { releaseTraffic } from "./release-traffic.ts";

const TENANTS = ["acme", "globex"];
const IDS = ["global", ...TENANTS].flatMap((owner) =>
  ["steady0", "steady1", "steady2", "steady3", "moving0", "moving1"].map((name) => `com.${owner}.${name}`),
);
const UNSCOPED = { unscoped: true };
const ownerOf = (id) => id.split(".")[1];
const successorKey = (id) => `${id} successor`;

/** The app registry's reads and writes. Each key's value is an app's latest version, or its successor. */
export async function appTraffic({ name, slot, connect, boundMs, random }) {
  const [store, uncached] = await Promise.all([
    connect(RedisDataStore),
    connect(RedisDataStore, { cache: false }),
  ]);
  const registry = createRegistry({ store });
  const record = recorder(`${name} apps`);
  const caller = TENANTS[slot % TENANTS.length];
  const scope = { caller: { tenant: caller } };
  const visibleIds = IDS.filter((id) => ["global", caller].includes(ownerOf(id)));
  const reveal = (ids) => ({ caller, revealed: ids.map(ownerOf).filter((owner) => owner !== "global") });
  const lastPut = new Map();
  const watched = new Set();
  (async () => {
    for await (const { id } of registry.watch(scope)) if (id) watched.add(id);
  })();

  /** `asked` are the ids that would be among `apps` if they existed. */
  function observe(asked, apps) {
    const saw = {};
    for (const id of asked.filter((each) => visibleIds.includes(each))) {
      const app = apps.find((each) => each.id === id);
      saw[id] = app ? (app.version ?? app.latest.version) : null;
      saw[successorKey(id)] = app?.overlay.successor ?? null;
    }
    const bodies = apps.flatMap((app) => app.latest ?? []);
    const observed = {
      saw,
      parts: apps.map((app) => [saw[app.id], (app.latest?.manifest ?? app).description]),
      contents: Object.fromEntries(bodies.map((body) => [body.version, hashOf(body)])),
      ...reveal(apps.map(({ id }) => id)),
    };
    scribbleOn(apps);
    return observed;
  }

  const get = (id, fresh = false) =>
    record({ name: "get", boundMs: fresh ? 0 : boundMs }, async () => {
      const app = await registry.get(id, { ...scope, fresh });
      return observe([id], app ? [app] : []);
    });

  function put(id) {
    // Versions rise with the clock, so the write that starts after another has ended moves `latest`.
    const start = now();
    const number = `1.${Math.round(start * 1000)}.${slot}`;
    const displayName = id.includes("steady") ? id : `com.${random.below(36).toString(36)}`;
    const version = appVersion(id, number, { displayName, description: number, categories: [id] });
    const bundle = `export default "${number}";`;
    const sha256 = createHash("sha256").update(bundle).digest("hex");
    const code = { bundle, sha256, sourceDigest: sha256, authHooks: [], triggerHooks: [], checkHasHook: [] };
    const owner = ownerOf(id) === "global" ? {} : { tenant: ownerOf(id) };
    const contents = { [number]: hashOf(version), [`${number} code`]: hashOf(bundle) };
    return record({ name: "put", start, writes: { [id]: number }, contents }, async () => {
      const { registered } = await store.putVersion({ version, code, owner });
      scribbleOn(version);
      lastPut.set(id, number);
      return { foundItself: !registered };
    });
  }

  function setLatest(id) {
    if (!lastPut.has(id)) return put(id);
    const number = lastPut.get(id);
    return record({ name: "setLatest", writes: { [id]: number } }, () =>
      registry.setLatest(id, number, UNSCOPED),
    );
  }

  function setSuccessor(id) {
    const successor = `com.next.n${Math.round(now() * 1000)}-${slot}`;
    return record({ name: "setSuccessor", writes: { [successorKey(id)]: successor } }, async () => {
      await registry.setSuccessor(id, successor, UNSCOPED);
    });
  }

  const unregister = (id) =>
    record(
      { name: "unregister", writes: { [id]: null, [successorKey(id)]: null } },
      async () => void (await registry.unregister(id, { allVersions: true, ...UNSCOPED })),
      { saw: { [id]: null } },
    );

  const listSummaries = () =>
    record({ name: "listSummaries", boundMs }, async () => {
      const { items, categories } = await registry.listSummaries({ sort: "recent", counts: true }, scope);
      const revealed = reveal([...items.map(({ id }) => id), ...Object.keys(categories)]);
      return { ...observe(IDS, items), ...revealed };
    });

  const peek = (id) =>
    record({ name: "peek", boundMs }, async () => {
      const app = registry.peek(id, scope);
      return app && observe([id], [app]);
    });

  const releases = releaseTraffic({ store, record, slot, boundMs, random });
  const reads = [
    releases.read,
    peek,
    peek,
    get,
    get,
    get,
    (id) => get(id, true),
    () => record({ name: "list", boundMs }, async () => observe(IDS, (await registry.list({}, scope)).items)),
    listSummaries,
    (id) =>
      record({ name: "listVersions" }, async () => {
        const versions = await registry.listVersions(id, scope);
        const contents = Object.fromEntries(versions.map((each) => [each.version, hashOf(each)]));
        return { contents, ...reveal(versions.map((each) => each.id)) };
      }),
    () => {
      const id = random.pick(visibleIds);
      const load = async () => {
        const { manifest, code } = registry.peekLoaded(id, scope) ?? (await registry.load(id, scope));
        return {
          saw: { [id]: manifest.version },
          contents: { [`${manifest.version} code`]: hashOf(code.code) },
        };
      };
      return record({ name: "load", boundMs }, load, { saw: { [id]: null } });
    },
    () =>
      record({ name: "watch" }, async () => {
        const revealed = reveal([...watched]);
        watched.clear();
        return revealed;
      }),
    // Pages come from a cached and an uncached store in turn, so the walk as a whole belongs to neither.
    () =>
      record({ name: "walk", store: `${name} walk ${now()}`, boundMs }, async () => {
        const ids = [];
        const query = { sort: random.pick(["name", "-name"]), limit: 3, cursor: undefined };
        do {
          const page = await random.pick([store, uncached]).listLatest(query, scope);
          ids.push(...page.items.map(({ id }) => id));
          query.cursor = page.nextCursor;
        } while (query.cursor);
        const steady = visibleIds.filter((id) => id.includes("steady"));
        return {
          visits: Object.fromEntries(steady.map((id) => [id, ids.filter((each) => each === id).length])),
          saw: Object.fromEntries(steady.filter((id) => !ids.includes(id)).map((id) => [id, null])),
          ...reveal(ids),
        };
      }),
  ];

  return {
    readMirror: () => random.pick([listSummaries, peek, releases.read])(random.pick(IDS)),
    release: releases.write,
    read: () => random.pick(reads)(random.pick(IDS)),
    async write() {
      const id = random.pick(IDS);
      await random.pick([put, put, put, put, setLatest, setSuccessor, setSuccessor, unregister])(id);
      await get(id);
    },
    /** The whole registry, by every way there is to read it. */
    async states() {
      const ways = [store, uncached].flatMap((each) => [
        Promise.all(IDS.map((id) => each.getLatest(id, UNSCOPED))),
        ...["name", "recent"].map(async (sort) => (await each.listLatest({ sort }, UNSCOPED)).items),
      ]);
      return (await Promise.all(ways)).map((apps) =>
        hashOf(Object.fromEntries(apps.filter((app) => IDS.includes(app?.id)).map((app) => [app.id, app]))),
      );
    },
    close: () => Promise.all([store.close(), uncached.close()]),
  };
}
