import assert from "node:assert/strict";
import { type Card, codeOf, versionOf } from "../data/catalog.ts";
import { times } from "../data/random.ts";
import { forEachConcurrently } from "../harness/concurrent.ts";
import { type Context, type Replica, share } from "../harness/context.ts";
import { reportStalls } from "../harness/stalls.ts";
import { versionNumbers } from "../harness/workloads.ts";

const USUAL_VERSIONS = 10;

/** `exact` is the version that `range` selects. */
interface Request {
  id: string;
  range: string;
  exact: string;
}

/** Counts upwards: 1.0.0 … 1.0.4, 1.1.0 … 1.9.4, 2.0.0 … */
const numberAt = (index: number) =>
  `${1 + Math.floor(index / 50)}.${Math.floor(index / 5) % 10}.${index % 5}`;

export async function run(context: Context): Promise<void> {
  const { catalog, settings } = context;
  const { versions } = settings.scale;
  const replica = await context.replica();
  const { store, registry, counters } = replica;
  const usual = times(Math.ceil(versions / 25), () => catalog.nextCard());
  const [large, small] = [catalog.nextCard(), catalog.nextCard()];
  // The same bodies, so that only the number of versions differs.
  small.template = large.template;
  const many = `${versions.toLocaleString("en-US")} versions`;

  await seed(replica, [small], 1);
  await compareRanges(
    context,
    replica,
    `${USUAL_VERSIONS} versions an app`,
    await seed(replica, usual, USUAL_VERSIONS),
  );
  await compareRanges(context, replica, `an app with ${many}`, await seed(replica, [large], versions));

  await context.extra(`get, an app with ${many}`, (name) =>
    context.compare(name, {
      inputs: [large.id],
      contenders: [
        { name: many, call: (id) => registry.get(id), counters },
        {
          name: "one version",
          call: (id) => registry.get(id),
          inputs: [small.id],
          counters,
          versus: share(),
        },
      ],
    }),
  );

  await context.extra(`stalls, listing ${many}, cold`, async (name) => {
    const cold = await context.replica();
    await reportStalls(context, name, "any", async () =>
      assert.equal((await cold.registry.listVersions(large.id)).length, versions),
    );
    await cold.store.close();
  });

  await context.extra(`putVersion, an app with ${many}`, (name) => {
    const nextVersion = versionNumbers();
    const put = (card: Card) => store.putVersion({ version: versionOf(card, nextVersion()) });
    return context.compare(name, {
      inputs: [0],
      contenders: [
        { name: many, call: () => put(large) },
        { name: "an app that had one", call: () => put(small), inputs: [0], versus: share() },
      ],
    });
  });

  await context.extra(`stalls, removing ${many}`, (name) =>
    reportStalls(context, name, "any", async () =>
      assert((await store.remove(large.id, { allVersions: true })) >= versions),
    ),
  );
}

/** Gives a caret and a tilde range from every version. */
async function seed({ store }: Replica, cards: Card[], count: number): Promise<Request[]> {
  const lastOfBlock = (index: number, size: number) =>
    numberAt(Math.min(index - (index % size) + size, count) - 1);
  const requests: Request[] = [];
  for (const card of cards) {
    const code = codeOf(card);
    await forEachConcurrently(
      times(count, (index) => index),
      (index) => {
        requests.push(
          { id: card.id, range: `^${numberAt(index)}`, exact: lastOfBlock(index, 50) },
          { id: card.id, range: `~${numberAt(index)}`, exact: lastOfBlock(index, 5) },
        );
        return store.putVersion({ version: versionOf(card, numberAt(index)), code });
      },
    );
  }
  return requests;
}

async function compareRanges(
  context: Context,
  { registry, counters }: Replica,
  what: string,
  requests: Request[],
) {
  const inputs = context.random.sample(requests);
  await forEachConcurrently(inputs, ({ id, exact }) => registry.load(id, { version: exact }));
  await context.extra(`resolve, ${what}`, (name) =>
    context.compare(name, {
      inputs,
      contenders: [
        { name: "a range", call: ({ id, range }) => registry.resolve(id, range), counters },
        {
          name: "an exact version",
          call: ({ id, exact }) => registry.resolve(id, exact),
          counters,
          versus: share(),
        },
      ],
    }),
  );
  await context.extra(`load, ${what}`, (name) =>
    context.compare(name, {
      inputs,
      contenders: [
        { name: "a range", call: ({ id, range }) => registry.load(id, { version: range }), counters },
        {
          name: "an exact version",
          call: ({ id, exact }) => registry.load(id, { version: exact }),
          counters,
          versus: share(),
        },
      ],
    }),
  );
}
