import assert from "node:assert/strict";
import { asStored } from "../../apps/model/icons.ts";
import type { DataStore, IconOpts, OwnerScope } from "../../apps/types.ts";
import type { AppIcons } from "../../loader/types.ts";
import { needing } from "../case.ts";
import { ACME, APP, appVersion, FRESH, GLOBEX, OTHER, put } from "../fixtures.ts";

const test = needing("icons");

const svg = (text: string) => ({ type: "image/svg+xml", bytes: Buffer.from(`<svg>${text}</svg>`) });
const PNG = { type: "image/png", bytes: Buffer.from([0x89, 0x50, 0, 10, 0xff]) };

function putWith(store: DataStore, id: string, version: string, icons: AppIcons, owner?: OwnerScope) {
  return store.putVersion({ version: asStored(appVersion(id, version), icons), icons, owner });
}

async function iconOf(store: Required<DataStore>, id: string, opts?: IconOpts) {
  const icon = await store.getIcon(id, { ...FRESH, ...opts });
  return icon && { type: icon.type, bytes: Buffer.from(icon.bytes) };
}

export const iconCases = [
  test("each version has its own icons, by number or range", async ({ store, replica }) => {
    await putWith(store, APP, "1.0.0", { light: PNG, dark: svg("dark") });
    await putWith(store, APP, "2.0.0", { light: svg("new") });
    await put(store, OTHER);
    const other = await replica();
    assert.deepEqual(await iconOf(other, APP), svg("new"));
    assert.deepEqual(await iconOf(other, APP, { version: "^1" }), PNG);
    assert.deepEqual(await iconOf(other, APP, { version: "1.0.0", dark: true }), svg("dark"));
    for (const opts of [{ dark: true }, { version: "3.0.0" }])
      assert.equal(await iconOf(other, APP, opts), undefined);
    for (const id of [OTHER, "com.example.unknown"]) assert.equal(await iconOf(other, id), undefined);
  }),

  test("an icon outlives all but its last user", async ({ store, replica }) => {
    await putWith(store, APP, "1.0.0", { light: PNG, dark: PNG });
    await putWith(store, OTHER, "1.0.0", { light: PNG });
    await store.remove(APP, { allVersions: true });
    const other = await replica();
    assert.equal(await iconOf(other, APP), undefined);
    assert.deepEqual(await iconOf(other, OTHER), PNG);
  }),

  test("immutable: no caller can change a stored icon", async ({ store }) => {
    const given = svg("kept");
    await putWith(store, APP, "1.0.0", { light: given });
    given.bytes.fill(0);
    (await store.getIcon(APP))?.bytes.fill(0);
    assert.deepEqual(await iconOf(store, APP), svg("kept"));
  }),

  needing("icons", "owners")("isolated: an icon is seen only with its app", async ({ store }) => {
    await putWith(store, APP, "1.0.0", { light: PNG }, ACME);
    await putWith(store, OTHER, "1.0.0", { light: PNG });
    assert.deepEqual(await iconOf(store, APP, { caller: ACME }), PNG);
    assert.equal(await iconOf(store, APP, { caller: GLOBEX }), undefined);
    assert.equal(await iconOf(store, OTHER, { policy: { blocked: [OTHER] } }), undefined);
  }),
];
