import { expect, test } from "vitest";
import { MemoryDataStore } from "../../src/index.ts";
import { listed, put, putMany } from "../../src/testing/fixtures.ts";

// Large enough to split chunks, clean postings and make the index choose each way.
test("a large index under churn answers as a plain scan does", async () => {
  let seed = 1;
  const random = (bound) => {
    seed = (seed * 48271) % 2147483647;
    return seed % bound;
  };
  const pick = (values) => values[random(values.length)];
  const word = (length) => Array.from({ length }, () => pick("aabcdeefgz")).join("");
  const owners = [{}, {}, { tenant: "t" }, { tenant: "t", subject: "s" }, { tenant: "other" }];
  const store = new MemoryDataStore();
  const apps = new Map();

  for (let step = 0; step < 12_000; step++) {
    const id = `x.n${random(3000)}`;
    const known = apps.get(id);
    if (known && random(3) > 0) {
      await store.remove(id, { allVersions: true, unscoped: true });
      apps.delete(id);
      continue;
    }
    const app = {
      owner: known?.owner ?? pick(owners),
      displayName: random(200) === 0 ? word(1500) : word(6),
      categories: [random(50) === 0 ? "rare" : "common"],
      classification: { visibility: pick(["public", "public", "unlisted", "private"]) },
    };
    await put(store, id, `1.0.${step}`, app);
    apps.set(id, { ...app, id, step });
  }

  for (let round = 0; round < 200; round++) {
    const [q, category] = [pick([undefined, word(1 + random(5)), "zz"]), pick([undefined, "rare", "common"])];
    const sort = pick(["name", "-name", "recent", "-recent"]);
    const allowOnly = pick([undefined, Array.from({ length: 40 }, () => `x.n${random(3000)}`)]);
    const key = (app) => (sort.endsWith("name") ? `${app.displayName} ${app.id}` : -app.step);
    const expected = [...apps.values()]
      .filter((app) => (app.owner.tenant ? app.owner.tenant === "t" : (allowOnly?.includes(app.id) ?? true)))
      .filter(
        (app) => app.classification.visibility !== "private" && (!category || app.categories[0] === category),
      )
      .filter((app) => !q || app.displayName.includes(q) || "sample".includes(q))
      .sort((a, b) => (key(a) < key(b) === sort.startsWith("-") ? 1 : -1))
      .map(({ id }) => id);
    const opts = { caller: owners[3], policy: { allowOnly } };
    expect(await listed(store, { q, category, sort, limit: 1 + random(60) }, opts)).toEqual(expected);
    expect((await store.listSummaries({ q, category, counts: true }, opts)).total).toBe(expected.length);
  }
});

test("a term that most apps share is found, also after they are removed", async () => {
  const store = new MemoryDataStore();
  const ids = await putMany(store, 8300, { displayName: "Everywhere" });
  await put(store, "x.rare", "1.0.0", { displayName: "Zed everywhere else" });
  const total = async (q) => (await store.listSummaries({ q, counts: true })).total;
  expect([await total("everywhere"), await total("where else"), await total("erew")]).toEqual([8301, 1, 0]);
  for (const id of ids) await store.remove(id, { allVersions: true });
  expect(await listed(store, { q: "everywhere" })).toEqual(["x.rare"]);
});
