import assert from "node:assert/strict";
import { QUICK_SYNC, untilReplicated } from "../../test/faults/pair.ts";
import { startRedis } from "../../test/support/redis-server.ts";
import { type Card, packr, versionOf } from "../data/catalog.ts";
import { times } from "../data/random.ts";
import { type Context, type Entrant, share, slower } from "../harness/context.ts";
import { elapsedMs } from "../harness/race.ts";
import { rivalPrefix } from "../harness/redis.ts";
import { startRelay } from "../harness/relay.ts";
import { MANY_APPS } from "../harness/results.ts";
import { versionNumbers } from "../harness/workloads.ts";

/** "Flat", with room for noise. */
const FLAT = 1.2;
const REPLICA_AWAY_MS = 20;

export async function run(context: Context): Promise<void> {
  await context.case("putVersion", async (name) => {
    const few = context.at(context.settings.scale.fewApps);
    const subject = await putVersions(context);
    const atFew = context.apps > few.apps && {
      ...(await putVersions(few)),
      name: `hotshelf at ${few.apps.toLocaleString("en-US")} apps`,
      versus: slower(FLAT, MANY_APPS),
    };
    await context.compare(name, {
      inputs: subject.inputs,
      longerTurns: 2,
      contenders: [subject, { ...(await setBodies(context)), versus: share(0.2) }, ...(atFew ? [atFew] : [])],
      notes: ["Each write is a new latest version of a random app, through a store that keeps a mirror."],
    });
  });

  const count = context.settings.scale.concurrentWrites;
  await context.case(`${count.toLocaleString("en-US")} writes at once`, (name) =>
    context.onOwnRedis(name, () => writeAtOnce(context, name, count)),
  );
}

async function writeAtOnce(context: Context, name: string, count: number): Promise<void> {
  const cards = times(count, (index) => context.catalog.cards[index % context.apps] as Card);
  const nextVersion = versionNumbers();
  async function once(isReplicated: boolean): Promise<number> {
    const primary = await startRedis({ args: QUICK_SYNC });
    const own = context.through(primary.url);
    const relay = await startRelay(own);
    const follow = async () => ["--replicaof", "127.0.0.1", String((await relay.call("address")).port)];
    const standby = isReplicated ? await startRedis({ args: await follow() }) : undefined;
    if (standby) await untilReplicated(primary, 1);
    const { store } = await own.replica({ timeoutMs: 5000 });
    await store.putVersion({ version: versionOf(cards[0] as Card) });
    await relay.call("delay", REPLICA_AWAY_MS);
    const ms = await elapsedMs(() =>
      Promise.all(cards.map((card) => store.putVersion({ version: versionOf(card, nextVersion()) }))),
    );
    assert.equal(await store.replicas(), standby ? 1 : 0);
    await store.close();
    await Promise.all([relay.stop(), standby?.stop(), primary.stop()]);
    return ms;
  }
  await context.compareOneOffs(
    name,
    [
      { name: `a Redis replica ${REPLICA_AWAY_MS} ms away`, once: () => once(true) },
      { name: "the rate without it", once: () => once(false), versus: share(0.5) },
    ],
    1,
  );
}

/** Inputs are places in the catalog. Every contender builds its body from one in the same way. */
function newVersions({ catalog, random }: Context) {
  const nextVersion = versionNumbers();
  return {
    inputs: random.sample([...catalog.cards.keys()]),
    bodyAt: (index: number) => versionOf(catalog.cards[index] as Card, nextVersion()),
  };
}

export async function putVersions(context: Context) {
  const { store } = await context.replica();
  const { inputs, bodyAt } = newVersions(context);
  return {
    name: "hotshelf",
    inputs,
    call: async (index) => assert((await store.putVersion({ version: bodyAt(index) })).latestAdvanced),
    // The mirror must not catch up during another contender's turn.
    after: () => store.listLatest({ ids: [] }, { fresh: true }),
  } satisfies Entrant<number, void>;
}

export async function setBodies(context: Context) {
  const redis = await context.redis();
  const prefix = rivalPrefix(context.namespace, "set");
  const { inputs, bodyAt } = newVersions(context);
  return {
    name: "encoding and SET",
    inputs,
    async call(index) {
      const body = bodyAt(index);
      assert(await redis.set(`${prefix}${body.id}@${body.version}`, packr.pack(body)));
    },
  } satisfies Entrant<number, void>;
}
