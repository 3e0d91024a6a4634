import assert from "node:assert/strict";
import type { ChangeEvent } from "../../apps/types.ts";
import { needing } from "../case.ts";
import { ACME, ANN, APP, FRESH, GLOBEX, latestOf, OTHER, put, putVersions, refused } from "../fixtures.ts";

const test = needing("watch");
const testOwners = needing("watch", "owners");

/** The events before the first one for `OTHER`, which each case writes last. */
async function eventsOf(watcher: AsyncIterable<ChangeEvent>): Promise<string[]> {
  const events: string[] = [];
  for await (const { type, id } of watcher) {
    if (id === OTHER) return events;
    events.push(`${type} ${id}`);
  }
  assert.fail(`The watcher ended after: ${events.join(", ")}`);
}

export const watchCases = [
  test("a watcher gets each change from the call on, in order, from any replica", async ({
    store,
    replica,
  }) => {
    await put(store, "com.example.earlier");
    const watchers = [(await replica()).watch(), store.watch()];
    await putVersions(store, "1.0.0", "2.0.0");
    await store.setLatest(APP, "1.0.0");
    await store.patchOverlay(APP, { maturity: "beta" });
    await store.remove(APP, { version: "2.0.0" });
    await store.remove(APP, { allVersions: true });
    await put(store, OTHER);
    const expected = ["registered", "registered", "latest", "overlay", "removed", "removed"];
    for (const watcher of watchers) {
      assert.deepEqual(
        await eventsOf(watcher),
        expected.map((type) => `${type} ${APP}`),
      );
    }
  }),

  test("a watcher gets a change that another replica begins in the same instant", async ({
    store,
    replica,
  }) => {
    const reader = await replica();
    await put(store, OTHER);
    for (let patch = 1; patch <= 50; patch++) {
      await latestOf(reader, FRESH);
      const watcher = reader.watch();
      await put(store, APP, `1.0.${patch}`);
      await put(store, OTHER, `1.0.${patch}`);
      assert.deepEqual(await eventsOf(watcher), [`registered ${APP}`]);
    }
  }),

  test("a no-op or a refusal is no change", async ({ store }) => {
    await put(store, APP);
    const watcher = store.watch();
    await put(store, APP);
    await refused("version_conflict", put(store, APP, "1.0.0", { description: "Changed." }));
    await refused("no_versions_remaining", store.remove(APP, { version: "1.0.0" }));
    await put(store, OTHER);
    assert.deepEqual(await eventsOf(watcher), []);
  }),

  test("a read after an event sees that change", async ({ store, replica }) => {
    const reader = await replica();
    const watcher = reader.watch();
    for (const version of ["1.0.0", "2.0.0", "3.0.0"]) {
      await put(store, APP, version);
      await watcher.next();
      assert.equal(await latestOf(reader), version);
    }
    await watcher.return?.();
  }),

  test("a watcher that waits ends on its signal, or on return", async ({ store }) => {
    const controller = new AbortController();
    const watchers = [
      store.watch({ signal: controller.signal }),
      store.watch({ signal: AbortSignal.abort() }),
      store.watch(),
    ];
    const waiting = watchers.map((watcher) => watcher.next());
    controller.abort();
    await watchers[2]?.return?.();
    assert.deepEqual(
      (await Promise.all(waiting)).map(({ done }) => done),
      [true, true, true],
    );
  }),

  testOwners("isolated: no event tells of a global app that the policy hides", async ({ store }) => {
    const watcher = store.watch({ caller: ACME, policy: { blocked: [APP, "app.acme"] } });
    await put(store, APP);
    await put(store, "app.acme", "1.0.0", { owner: ACME });
    await put(store, OTHER);
    assert.deepEqual(await eventsOf(watcher), ["registered app.acme"]);
  }),

  testOwners(
    "isolated: no event tells of an app out of scope, not even its removal",
    async ({ store, replica }) => {
      const reader = await replica();
      const watchers = [undefined, { caller: ACME }, { caller: ANN }, { unscoped: true }].map((opts) =>
        reader.watch(opts),
      );
      const owners = { "app.global": {}, "app.acme": ACME, "app.ann": ANN, "app.globex": GLOBEX };
      for (const [id, owner] of Object.entries(owners)) {
        await put(store, id, "1.0.0", { owner });
        await store.remove(id, { allVersions: true, caller: owner });
      }
      await put(store, OTHER);
      for (const [index, watcher] of watchers.entries()) {
        const visible = Object.keys(owners).slice(0, index + 1);
        assert.deepEqual(
          await eventsOf(watcher),
          visible.flatMap((id) => [`registered ${id}`, `removed ${id}`]),
        );
      }
    },
  ),
];
