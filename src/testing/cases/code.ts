import assert from "node:assert/strict";
import { sha256 } from "../../core/hash.ts";
import type { StoredCode } from "../../loader/types.ts";
import { needing } from "../case.ts";
import { APP, appVersion, FRESH, put, putVersions, refused } from "../fixtures.ts";

const test = needing("code");
const testValidation = needing("code", "validation");

function codeOf(bundle: string): StoredCode {
  const digest = sha256(bundle);
  return { bundle, sha256: digest, sourceDigest: digest, authHooks: [], triggerHooks: [], checkHasHook: [] };
}

const FIRST = codeOf('export default { note: "é😀" };');
const SECOND = codeOf("export default {};");

export const codeCases = [
  test("code is stored with its version, for any replica", async ({ store, replica }) => {
    const version = appVersion(APP);
    await store.putVersion({ version, code: FIRST });
    await put(store, APP, "2.0.0");
    const other = await replica();
    assert.deepEqual(await other.getCode(await other.locate(APP, "1.0.0", FRESH)), { version, code: FIRST });
    const bare = await other.getCode(await other.locate(APP, undefined));
    assert.deepEqual([bare?.version.version, bare?.code], ["2.0.0", undefined]);
  }),

  test("locate takes latest, a range, or exactly the version named", async ({ store }) => {
    const located = async (wanted?: string) => (await store.locate(APP, wanted)).version;
    await refused("unknown_app", located());
    await putVersions(store, "1.0.0+a", "1.1.0", "2.0.0");
    assert.deepEqual(
      [await located(), await located("^1"), await located("1.0.0+a")],
      ["2.0.0", "1.1.0", "1.0.0+a"],
    );
    for (const wanted of ["1.0.0", "1.1.0+a", "^3"]) await refused("unknown_version", located(wanted));
  }),

  test("other code under the same digest is a no-op, and the stored code stays", async ({ store }) => {
    await store.putVersion({ version: appVersion(APP), code: FIRST });
    for (const code of [SECOND, undefined]) {
      assert.equal((await store.putVersion({ version: appVersion(APP), code })).registered, false);
      assert.deepEqual((await store.getCode(await store.locate(APP, undefined)))?.code, FIRST);
    }
  }),

  test("immutable: a reference never stands for the code of a later write", async ({ store }) => {
    await put(store, APP, "0.1.0");
    await store.putVersion({ version: appVersion(APP), code: FIRST });
    for (const removal of [{ version: "1.0.0" }, { allVersions: true }]) {
      const old = await store.locate(APP, "1.0.0");
      await store.remove(APP, removal);
      assert.equal(await store.getCode(old), undefined);
      await store.putVersion({ version: appVersion(APP), code: SECOND });
      assert.equal(await store.getCode(old), undefined);
      const current = await store.locate(APP, "1.0.0");
      assert.notEqual(current.writeId, old.writeId);
      assert.deepEqual((await store.getCode(current))?.code, SECOND);
    }
  }),

  testValidation("a bundle may take 8 MiB and no more", async ({ store }) => {
    const bundle = "é".repeat(4 * 2 ** 20);
    await refused("too_large", store.putVersion({ version: appVersion(APP), code: codeOf(`${bundle};`) }));
    assert.equal(
      (await store.putVersion({ version: appVersion(APP), code: codeOf(bundle) })).registered,
      true,
    );
  }),
];
