import { describe, expect, it, vi } from "vitest";
import { createRegistry, MemoryDataStore } from "../../src/index.ts";
import { ACME, GLOBEX } from "../../src/testing/fixtures.ts";
import { writeApp } from "../apps/support/folders.ts";
import { STORES } from "../apps/support/stores.ts";
import { brief, idOf, replicas, writePack } from "./packs.ts";

describe.each(STORES)("%s", (_name, open) => {
  it("a deploy gives what the source holds, a second changes nothing, and a rollback and its redo go back and forth", async () => {
    const { registry, other, replyOf, listed, versionsOf } = await replicas(open);
    await registry.deploy(writePack({ same: {}, edited: {}, raised: {}, dropped: {} }));
    const next = {
      same: {},
      edited: { reply: "new" },
      raised: { version: "1.1.0", reply: "new" },
      fresh: {},
    };
    const source = writePack(next);

    const plan = await registry.plan(source);
    expect(brief(plan)).toEqual([
      "updated edited 1.0.0>1.0.0+r2",
      "updated raised 1.0.0>1.1.0",
      "added fresh >1.0.0",
      "retired dropped 1.0.0>",
    ]);
    expect(await listed()).toEqual(["dropped 1.0.0", "edited 1.0.0", "raised 1.0.0", "same 1.0.0"]);
    const release = await registry.deploy(source, { expect: plan.digest, by: "ci", note: "weekly" });
    expect(release).toEqual({
      id: 2,
      at: expect.any(String),
      source,
      changes: plan.changes,
      unchanged: 1,
      failed: [],
      by: "ci",
      note: "weekly",
    });
    expect((await other.releases({ limit: 1 })).items).toEqual([release]);
    expect((await other.history({ id: idOf("edited") })).items[0]).toMatchObject({
      type: "updated",
      from: "1.0.0",
      to: "1.0.0+r2",
      release: 2,
      by: "ci",
    });
    expect([
      await replyOf("edited"),
      await replyOf("edited", { version: "^1" }),
      await replyOf("edited", { version: "1.0.0" }),
    ]).toEqual(["new", "new", "pong"]);
    expect(await other.load(idOf("dropped"))).toHaveProperty("retired", true);
    expect(await registry.deploy(writePack(next))).toEqual({
      at: expect.any(String),
      source: expect.any(String),
      changes: [],
      unchanged: 4,
      failed: [],
    });

    await registry.rollback();
    expect(await listed()).toEqual(["dropped 1.0.0", "edited 1.0.0", "raised 1.0.0", "same 1.0.0"]);
    expect([
      await replyOf("edited"),
      await replyOf("raised", { version: "^1" }),
      await replyOf("raised", { version: "1.1.0" }),
    ]).toEqual(["pong", "pong", "new"]);
    expect(await versionsOf("edited")).toEqual(["1.0.0+r2 withdrawn", "1.0.0"]);
    expect(await other.load(idOf("dropped"))).not.toHaveProperty("retired");

    expect(brief(await registry.rollback())).toEqual(brief(plan));
    expect(await versionsOf("edited")).toEqual(["1.0.0+r2", "1.0.0"]);
  });

  it("content that is stored is pointed at, and a move downwards withdraws what it leaves", async () => {
    const { registry, versionsOf } = await replicas(open);
    const deploy = async (app) => brief(await registry.deploy(writeApp({ id: idOf("a"), ...app })));
    for (const reply of ["one", "two", "three"]) await deploy({ version: "1.4.0+abc", reply });
    expect(await deploy({ version: "1.4.0+abc", reply: "two" })).toEqual([
      "updated a 1.4.0+abc.r3>1.4.0+abc.r2",
    ]);
    expect(await deploy({ version: "1.3.0", reply: "two" })).toEqual(["updated a 1.4.0+abc.r2>1.3.0"]);
    expect(await versionsOf("a")).toEqual([
      "1.4.0+abc.r3 withdrawn",
      "1.4.0+abc.r2 withdrawn",
      "1.4.0+abc",
      "1.3.0",
    ]);
  });

  it("a pack retires only what it has adopted, changed or not", async () => {
    const { registry, listed } = await replicas(open);
    await registry.registerPack(writePack({ a: {}, b: {}, c: {}, d: {} }));
    await registry.setMaturity(idOf("a"), "beta");
    const before = await registry.get(idOf("b"));
    expect(await registry.deploy(writePack({ a: {}, b: {}, c: {} }))).not.toHaveProperty("id");
    expect(await registry.get(idOf("b"))).toEqual(before);
    await registry.deploy(writePack({ c: {} }, "another"));
    const source = writePack({ a: { reply: "new" } });
    expect(brief(await registry.plan(source, { paths: ["./a"] }))).toEqual(["updated a 1.0.0>1.0.0+r2"]);
    await registry.deploy(source);
    expect(await listed()).toEqual(["a 1.0.0+r2", "c 1.0.0", "d 1.0.0"]);
    expect((await registry.get(idOf("a"))).overlay).toEqual({ maturity: "beta" });
    expect(brief(await registry.deploy(writePack({ a: { reply: "new" }, b: {} })))).toEqual([
      "added b >1.0.0",
    ]);
  });

  it("a rollback gives back what its release adopted", async () => {
    const { registry } = await replicas(open);
    await registry.registerPack(writePack({ changed: {}, same: {} }));
    await registry.deploy(writePack({ a: {} }));
    await registry.deploy(writePack({ a: {}, changed: { version: "2.0.0" }, same: {} }));
    await registry.rollback();
    expect(brief(await registry.plan(writePack({ a: {} })))).toEqual([]);
    await registry.rollback();
    expect(brief(await registry.plan(writePack({ a: {} })))).toEqual([
      "retired changed 2.0.0>",
      "retired same 1.0.0>",
    ]);
  });

  it("a failed entry fails the whole deploy, unless it is optional, and then its app stays", async () => {
    const { registry, listed } = await replicas(open);
    await registry.deploy(writePack({ a: {}, b: {} }));
    await registry.register(writeApp({ id: idOf("taken") }), { owner: ACME });
    const bad = writePack({ a: { reply: "new" }, b: { broken: true }, taken: {}, twin: { id: idOf("a") } });
    expect((await registry.plan(bad)).failed.map(({ path, error }) => `${path} ${error.code}`)).toEqual([
      "./b invalid_app",
      "./twin invalid_app",
      "./taken id_taken",
    ]);
    await expect(registry.deploy(bad)).rejects.toMatchObject({
      code: "invalid_app",
      message: expect.stringMatching(/"\.\/b".*"\.\/twin".*"\.\/taken"/s),
    });
    await expect(
      registry.deploy(writePack({ a: { entry: { path: `${"./".repeat(600)}a` } } })),
    ).rejects.toMatchObject({ code: "too_large" });
    await expect(registry.deploy(writePack({ taken: {} }))).rejects.toMatchObject({ code: "id_taken" });
    expect(await listed()).toEqual(["a 1.0.0", "b 1.0.0"]);

    const moved = { id: idOf("b"), broken: true, entry: { optional: true } };
    expect(await registry.deploy(writePack({ a: { reply: "new" }, moved }))).toMatchObject({
      failed: [{ path: "./moved", optional: true }],
    });
    expect(await listed()).toEqual(["a 1.0.0+r2", "b 1.0.0"]);
  });

  it("a plan is out of date once the source or one of its apps has moved, and only then", async () => {
    const { registry, listed } = await replicas(open);
    await registry.deploy(writePack({ a: {}, b: {} }));
    const source = writePack({ a: { reply: "new" }, b: {} });
    const { digest } = await registry.plan(source);
    const outdated = { code: "release_conflict", retryable: false };
    await expect(
      registry.deploy(writePack({ a: { reply: "other" }, b: {} }), { expect: digest }),
    ).rejects.toMatchObject(outdated);
    await registry.deploy(writeApp({ id: idOf("unrelated") }));
    expect((await registry.plan(writePack({ a: { reply: "new" }, b: {} }))).digest).toBe(digest);

    const meddle = async () =>
      Boolean(await registry.register(writeApp({ id: idOf("b"), version: "2.0.0" })));
    const confirm = vi.fn(() => false).mockImplementationOnce(meddle);
    await expect(registry.deploy(source, { confirm })).rejects.toMatchObject({ code: "declined" });
    expect(confirm.mock.calls.map(([plan]) => plan.changes.length)).toEqual([1, 2]);
    await expect(registry.deploy(source, { expect: digest })).rejects.toMatchObject(outdated);
    await expect(registry.deploy(source, { confirm: () => false })).rejects.toMatchObject({
      code: "declined",
    });
    expect(await listed()).toEqual(["a 1.0.0", "b 2.0.0", "unrelated 1.0.0"]);
  });

  it("atomic: of two deploys at once, each lands whole", async () => {
    const { registry, other, listed } = await replicas(open);
    const sources = [
      writePack({ a: { version: "2.0.0" }, b: {} }),
      writePack({ a: { version: "3.0.0" }, c: {} }),
    ];
    const releases = await Promise.all([registry.deploy(sources[0]), other.deploy(sources[1])]);
    expect(await listed()).toEqual(
      releases[0].id > releases[1].id ? ["a 2.0.0", "b 1.0.0"] : ["a 3.0.0", "c 1.0.0"],
    );
  });

  it("a rollback refuses, and names, the apps that have moved since", async () => {
    const { registry, listed } = await replicas(open);
    const all = (version) => writePack({ a: { version }, b: { version }, c: { version } });
    await registry.deploy(all("1.0.0"));
    const { id } = await registry.deploy(all("2.0.0"));
    await registry.register(writeApp({ id: idOf("a"), version: "3.0.0" }));
    await registry.unregister(idOf("b"), { version: "1.0.0" });
    await registry.register(writeApp({ id: idOf("b"), reply: "a namesake" }));
    await expect(registry.rollback(id)).rejects.toMatchObject({
      code: "release_conflict",
      message: expect.stringContaining(`: "${idOf("a")}", "${idOf("b")}". Nothing`),
    });
    await expect(registry.rollback(99)).rejects.toMatchObject({ code: "unknown_release" });
    expect(await listed()).toEqual(["a 3.0.0", "b 2.0.0", "c 2.0.0"]);
  });

  it("isolated: releases keep to owners, policy and reserved prefixes", async () => {
    const { registry, listed } = await replicas(open, { reservedPrefixes: [idOf("kept")] });
    await registry.deploy(writePack({ kept: {}, hidden: {} }));
    const { id } = await registry.deploy(writePack({ own: {} }), { owner: ACME });
    for (const opts of [{}, { caller: GLOBEX }])
      await expect(registry.rollback(id, opts)).rejects.toMatchObject({ code: "unknown_release" });
    for (const call of ["deploy", "register"])
      await expect(registry[call](writeApp({ id: idOf("kept2") }), { owner: ACME })).rejects.toMatchObject({
        code: "forbidden",
      });

    const policy = { blocked: [idOf("hidden")] };
    expect((await registry.releases({}, { policy })).items.map(brief)).toEqual([["added kept >1.0.0"]]);
    await expect(registry.rollback(undefined, { policy })).rejects.toMatchObject({ code: "forbidden" });
    expect(brief(await registry.plan(writePack({ kept: {} }), { policy }))).toEqual([]);

    await registry.rollback(undefined, { unscoped: true });
    expect(await listed({ unscoped: true })).toEqual(["own 1.0.0"]);
    await registry.removeOwner(ACME);
    expect((await registry.releases({}, { unscoped: true })).items.map((each) => each.id)).toEqual([3, 1]);
  });

  it("a number that refresh invented conflicts with the author's own, which deploy and refresh make the latest", async () => {
    for (const mend of ["deploy", "refresh"]) {
      const { registry, replyOf } = await replicas(open);
      const edit = (reply, version, dir) => writeApp({ id: idOf("a"), reply, version }, dir);
      const dir = edit("first");
      await registry.register(dir);
      for (const reply of ["edit 1", "edit 2"])
        await registry.refresh(edit(reply, "1.0.0", dir) && idOf("a"));
      await expect(registry.register(edit("the author's", "1.0.1", dir))).rejects.toMatchObject({
        code: "version_conflict",
      });
      await registry[mend](mend === "deploy" ? dir : idOf("a"));
      expect([await replyOf("a"), await replyOf("a", { version: "1.0.1" })]).toEqual([
        "the author's",
        "edit 1",
      ]);
    }
  });

  it("a load by digest fails once its number holds something else", async () => {
    const { registry } = await replicas(open);
    const { version, digest, codeDigest } = (await registry.register(writeApp({ id: idOf("a") }))).version;
    const pin = { version, digest, codeDigest };
    expect(await registry.load(idOf("a"), pin)).toBe(await registry.load(idOf("a"), pin));
    await registry.unregister(idOf("a"), { allVersions: true });
    await registry.register(writeApp({ id: idOf("a"), reply: "other code" }));
    for (let turn = 0; turn < 2; turn++) await registry.load(idOf("a"), { version, digest });
    expect(registry.peekLoaded(idOf("a"), pin)).toBeUndefined();
    await expect(registry.load(idOf("a"), pin)).rejects.toMatchObject({ code: "digest_mismatch" });
  });
});

it("a store without releases is refused clearly, before the source is read", async () => {
  const inner = new MemoryDataStore();
  const registry = createRegistry({ store: { putVersion: (input) => inner.putVersion(input) } });
  for (const call of ["plan", "deploy", "rollback", "releases"]) {
    await expect(registry[call](call.startsWith("r") ? undefined : "/nowhere")).rejects.toMatchObject({
      code: "invalid_query",
      message: expect.stringContaining("does not support releases"),
    });
  }
});
