import assert from "node:assert/strict";
import { type Card, packr, versionOf } from "../data/catalog.ts";
import { type Context, type Entrant, share, slower } from "../harness/context.ts";
import { rivalPrefix } from "../harness/redis.ts";
import { MANY_APPS } from "../harness/results.ts";
import { versionNumbers } from "../harness/workloads.ts";

/** "Flat", with room for noise. */
const FLAT = 1.2;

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
      contenders: [
        subject,
        { ...(await setBodies(context)), versus: share(0.35) },
        ...(atFew ? [atFew] : []),
      ],
      notes: ["Each write is a new latest version of a random app, through a store that keeps a mirror."],
    });
  });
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
