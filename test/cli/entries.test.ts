import { once } from "node:events";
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
  const load = "entries load test/cli/shop --owner shop --by ann --note first";
  expect(await json(load)).toEqual({ version: 1, created: 2, updated: 0, deleted: 0 });
  expect((await run(load)).stdout).toBe("Nothing changed. The current version is v1.\n");
  await run(["entries", "load", folderWith("{ name: db, kind: db.sql, size: 2 }"), "--owner", "shop"]);

  expect((await run("entries diff v1")).stdout).toBe(
    "delete  shop:cart  http.endpoint\nupdate  shop:db    db.sql\n",
  );
  expect((await run("entries get shop:cart")).stderr).toContain("[NOT_FOUND]");
  expect((await json("entries get shop:cart --at 1")).data).toEqual({ path: "/cart" });
  expect(await json("entries rollback v1 --by bo")).toEqual({
    version: 1,
    created: 1,
    updated: 1,
    deleted: 0,
  });
  const at = expect.any(String);
  expect(await json("entries versions")).toEqual([
    { id: 0, current: false },
    {
      id: 1,
      previous: 0,
      current: true,
      at,
      by: "ann",
      note: "first",
      rollbacks: [{ from: 2, to: 1, at, by: "bo" }],
    },
    { id: 2, previous: 1, current: false, at },
  ]);
  expect((await run("entries versions")).stdout).toMatch(
    /\nv1 \(current\) +v0 +\S+Z +ann +first\n +rollback +v2 +\S+Z +bo\n/,
  );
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

it("--dry-run lists what a load would do, without what --exclude names", async () => {
  const { json, run } = setUp();
  const dir = folderWith("{ name: a, kind: k }");
  for (const name of ["x.yaml", "y.yaml"]) writeFileSync(join(dir, name), "entries: [");
  const { stdout } = await run(["entries", "load", dir, "--dry-run", "--exclude", "x.*", "--exclude", "y.*"]);
  expect(stdout).toBe("create  shop:a  k\n");
  expect(await json("entries versions")).toHaveLength(1);
});

it("watch prints each later change of its kinds, until it is stopped", async () => {
  const { run, start } = setUp();
  await run("entries load test/cli/shop --owner shop");
  const { child, nextLine, exited } = start("entries watch db.*");
  await once(child.stderr, "data");
  await run(["entries", "load", folderWith("{ name: db, kind: db.sql, size: 2 }"), "--owner", "shop"]);
  expect(await nextLine()).toMatch(/^\S+Z {2}update {2}shop:db {2}db.sql$/);
  child.kill("SIGINT");
  expect((await exited).code).toBe(0);
});
