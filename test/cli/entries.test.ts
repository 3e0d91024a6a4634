import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { APP, putVersions } from "../../src/testing/fixtures.ts";
import { temporaryFolder } from "../apps/support/folders.ts";
import { setUp } from "./command.ts";

function folderWith(entry) {
  const dir = temporaryFolder();
  writeFileSync(join(dir, "_index.yaml"), `namespace: shop\nentries:\n  - ${entry}\n`);
  return dir;
}

it("entries are loaded, compared and rolled back", async () => {
  const { json, run } = setUp();
  const load = "entries load test/cli/shop --owner shop";
  expect(await json(load)).toEqual({ version: 1, created: 2, updated: 0, deleted: 0 });
  expect((await run(load)).stdout).toBe("Nothing changed. The current version is v1.\n");
  await run(["entries", "load", folderWith("{ name: db, kind: db.sql, size: 2 }"), "--owner", "shop"]);

  expect((await run("entries diff v1")).stdout).toBe(
    "delete  shop:cart  http.endpoint\nupdate  shop:db    db.sql\n",
  );
  expect((await run("entries get shop:cart")).stderr).toContain("[NOT_FOUND]");
  expect((await json("entries get shop:cart --at 1")).data).toEqual({ path: "/cart" });
  expect(await json("entries rollback v1")).toEqual({ version: 1, created: 1, updated: 1, deleted: 0 });
  expect(await json("entries versions")).toEqual([
    { id: 0, current: false },
    { id: 1, previous: 0, current: true },
    { id: 2, previous: 1, current: false },
  ]);
});

it("find takes text after = and JSON after :=", async () => {
  const { json } = setUp();
  await json("entries load test/cli/shop");
  const found = async (conditions) => (await json(`entries find ${conditions}`)).map(({ id }) => id);
  expect(await found(".ns=shop .kind=http.*")).toEqual(["shop:cart"]);
  expect(await found("meta.port=80")).toEqual(["shop:db"]);
  expect(await found("meta.port:=80")).toEqual(["shop:cart"]);
});

it("without --owner, one folder's load leaves another's entries", async () => {
  const { json, run } = setUp();
  await json("entries load test/cli/shop");
  await run(["entries", "load", folderWith("{ name: queue, kind: queue.memory }")]);
  expect(await json("entries find")).toHaveLength(3);
});

it("dependencies are pinned only with --resolve", async () => {
  const dir = folderWith(`{ name: app, kind: ns.dependency, component: ${APP}, version: ^1.0.0 }`);
  expect((await setUp().run(["entries", "load", dir])).stdout).toMatch(/^The current version is v1[^\n]*\n$/);
  const { run, openStore } = setUp();
  await putVersions(await openStore(), "1.2.0", "2.0.0");
  expect((await run(["entries", "load", dir, "--resolve"])).stdout).toContain(`Pinned: ${APP} 1.2.0\n`);
});

it("a common option after the command's name overrides the one before it", async () => {
  const [usual, other] = [setUp(), setUp()];
  await usual.run(["entries", "load", folderWith("{ name: a, kind: k }"), "--namespace", other.namespace]);
  expect(await usual.json("entries find")).toEqual([]);
  expect(await other.json("entries find")).toHaveLength(1);
});
