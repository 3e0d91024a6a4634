import { createEntryRegistry } from "../../src/entries/index.ts";
import { RedisEntryStore } from "../../src/redis/index.ts";
import { contend, rivalsIn } from "./entry-rivals.ts";
import { until } from "./fleet.ts";
import { now } from "./history.ts";
import { hashOf, recorder, scribbleOn } from "./recorder.ts";

const GROUPS = ["g0", "g1", "g2", "g3", "g4", "g5"];
const NAMES = ["a", "b", "c"];
const DURABLE = { ".ns": "g*" };

/** The entry registry's reads and writes. A key is a namespace whose three entries always change together. */
export async function entryTraffic({ name, slot, connect, boundMs, random }) {
  const store = await connect(RedisEntryStore);
  const record = recorder(`${name} entries`);
  // A full server may refuse a checkpoint, which is a write that changes no key.
  const onError = (error) => record({ name: "background", writes: {} }, () => Promise.reject(error));
  const registry = createEntryRegistry({ store, onError });
  // No other replica may ever show this entry.
  const addOwn = async () =>
    (await registry.overlay(name))
      .changes()
      .create({ id: `local:${name}`, kind: "local" })
      .apply();
  await until("the overlay is written", () =>
    addOwn().catch((error) => !error.retryable && Promise.reject(error)),
  );

  function observe(groups, entries, names = NAMES) {
    const parts = groups.map((group) =>
      names.map((each) => entries.find(({ id }) => id === `${group}:${each}`)?.meta.value ?? null),
    );
    const [local, durable] = ["local", "item"].map((kind) => entries.filter((each) => each.kind === kind));
    const observed = {
      saw: Object.fromEntries(groups.map((group, index) => [group, parts[index][0]])),
      parts,
      rivals: rivalsIn(entries),
      contents: Object.fromEntries(durable.map(({ meta, data }) => [meta.value, hashOf(data)])),
      caller: `local:${name}`,
      revealed: local.map(({ id }) => id),
    };
    scribbleOn(entries);
    return observed;
  }

  function get(group) {
    const entryName = random.pick(NAMES);
    return record(
      { name: "entries.get", boundMs },
      async () => observe([group], [await registry.get(`${group}:${entryName}`)], [entryName]),
      { saw: { [group]: null } },
    );
  }

  /** Where it reads one group alone, a write that is based on it can go on top of others. */
  async function takeSnapshot(group) {
    let snapshot;
    await record({ name: "snapshot" }, async () => {
      snapshot = await registry.snapshot();
      return random.below(2)
        ? observe([group], snapshot.namespace(group))
        : observe(GROUPS, snapshot.entries());
    });
    return snapshot;
  }

  function apply(snapshot, group) {
    const exists = snapshot.namespace(group).length > 0;
    const value = exists && random.below(4) === 0 ? null : `${now()} ${slot}`;
    const data = { text: `${value} `.repeat(20) };
    const contents = value ? { [value]: hashOf(data) } : {};
    const changes = snapshot.changes();
    for (const id of NAMES.map((each) => `${group}:${each}`)) {
      if (value) changes[exists ? "update" : "create"]({ id, kind: "item", meta: { value }, data });
      else changes.delete(id);
    }
    scribbleOn(data);
    return record({ name: "apply", writes: { [group]: value }, contents }, async () => {
      await changes.apply();
    });
  }

  async function rollBack(snapshot) {
    const version = Math.max(0, snapshot.version().id - random.below(20));
    let writes;
    const { start } = await record({ name: "snapshotAt" }, async () => {
      const { saw, ...observed } = observe(GROUPS, (await registry.snapshotAt(version)).entries());
      writes = saw;
      return observed;
    });
    if (!writes) return;
    await record({ name: "applyVersion", start, writes, byNumber: true }, async () => {
      await registry.applyVersion(version);
    });
  }

  const find = () =>
    record({ name: "find", boundMs }, async () => observe(GROUPS, await registry.find({ ".id": "*" })));

  return {
    readMirror: find,
    read: () => random.pick([get, get, find, takeSnapshot])(random.pick(GROUPS)),
    async write() {
      if (random.below(3) === 0) return contend({ registry, record, slot, random });
      const group = random.pick(GROUPS);
      const snapshot = await takeSnapshot(group);
      if (!snapshot) return;
      await (random.below(10) === 0 ? rollBack : apply)(snapshot, group);
      await get(group);
    },
    /** The head as followed, and as a new replica reads it from the history. */
    async states() {
      const damage = await store.verify();
      const registries = [registry, createEntryRegistry({ store })];
      return [...damage, ...(await Promise.all(registries.map((each) => each.find(DURABLE).then(hashOf))))];
    },
    close: () => store.close(),
  };
}
