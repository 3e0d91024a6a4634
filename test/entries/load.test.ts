import { mkdir, mkdtemp, rename, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { change, create, entry, fails, ids, onBothStores, recorder } from "./harness.ts";

async function folderWith(files) {
  const root = await mkdtemp(join(tmpdir(), "hotshelf-entries-"));
  onTestFinished(() => rm(root, { recursive: true }));
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), content);
  }
  return root;
}

const index = (...items) => `namespace: shop\nentries:\n${items.map((item) => `  - ${item}\n`).join("")}`;
const CART = "{ name: cart, kind: k }";

onBothStores("load", (start) => {
  async function loader() {
    const { entries, replica } = await start();
    return {
      entries,
      replica,
      load: async (files, owner = "shop") => entries.load(await folderWith(files), { owner }),
    };
  }

  test("reads every form of entry file, and skips other files", async () => {
    const { entries, load } = await loader();
    await load({
      "api/_index.yaml": `version: "1.0"
namespace: shop.api
meta: { team: checkout, limits: { a: 1 } }
entries:
  - { name: cart, kind: http.endpoint, meta: { depends_on: [db], limits: { b: 2 } }, path: /cart }
  - { name: code, kind: k, data: [file://code.lua, "file:///top.txt"] }
`,
      "api/code.lua": "return 1",
      "top.txt": "top",
      "one.yml": "version: '1.0'\nnamespace: one\nname: only\nkind: k\nport: 80\n",
      "two.json": JSON.stringify({ namespace: "two", entries: [{ name: "j", kind: "k", data: null }] }),
      "empty.yaml": "namespace: none\nentries: []\n",
      "compose.yaml": "services: { a: { namespace: !Ref x } }\n",
      "kustomization.yaml":
        "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nnamespace: prod\n",
      "templated.yaml": "apiVersion: v1\nnamespace: [\n",
      "chart.yaml": "metadata:\n  namespace: [\n",
      ".wippy/vendor/x/_index.yaml": index(CART),
      "api/._index.yaml": "\0\x05",
      "broken.json": "{ not: [json",
      "node_modules/x/_index.yaml": index(CART),
    });
    const meta = { team: "checkout", limits: { a: 1 } };
    expect(await entries.find({})).toEqual([
      entry("one:only", {}, { port: 80 }, "k"),
      entry(
        "shop.api:cart",
        { ...meta, limits: { b: 2 }, depends_on: ["db"] },
        { path: "/cart" },
        "http.endpoint",
      ),
      entry("shop.api:code", meta, ["return 1", "top"], "k"),
      entry("two:j", {}, null, "k"),
    ]);
  });

  test("makes one owner's entries equal the files, in at most one version", async () => {
    const { entries, load } = await loader();
    await create(entries, entry("shop:manual"));
    await load({ "_index.yaml": index("{ name: theirs, kind: k }") }, "other");
    const first = { "_index.yaml": index(CART, "{ name: gone, kind: k }", "{ name: db, kind: old }") };
    expect([(await load(first)).id, (await load(first)).id]).toEqual([3, 3]);
    await load({ "_index.yaml": index("{ name: cart, kind: k, n: 2 }", "{ name: db, kind: new }") });
    const { entries: state } = (await entries.snapshot()).state();
    expect(state.map(({ id, kind, data, registry }) => [id, kind, data, registry.owner])).toEqual([
      ["shop:cart", "k", { n: 2 }, "shop"],
      ["shop:db", "new", {}, "shop"],
      ["shop:manual", "test", {}, ""],
      ["shop:theirs", "k", {}, "other"],
    ]);
    for (const name of ["manual", "theirs"]) {
      await fails(load({ "_index.yaml": index(`{ name: ${name}, kind: k }`) }), "CONFLICT", {
        naming: [name],
      });
    }
    expect((await entries.currentVersion()).id).toBe(4);
  });

  test("provenance survives edits: an update keeps the owner, whatever its meta says", async () => {
    const { entries, load, replica } = await loader();
    await load({ "_index.yaml": index(CART) });
    const fetched = await entries.get("shop:cart");
    await change(entries, (changes) => changes.update({ ...fetched, data: 2, meta: { owner: "me" } }));
    const { entries: state } = (await (await replica()).snapshot()).state();
    expect(state).toMatchObject([{ data: 2, registry: { owner: "shop", root: false } }]);
  });

  test("with apps, unchanged declarations that were stored unresolved are pinned, once", async () => {
    const { entries, replica } = await start();
    const dir = await folderWith({
      "_index.yaml": index(CART, "{ name: app, kind: ns.dependency, component: a, version: ^1.0.0 }"),
    });
    const load = async (registry) => (await registry.load(dir, { owner: "shop" })).id;
    const latest = { version: "1.2.0", digest: "d" };
    const linked = await replica({ apps: { get: async () => ({ latest }), listVersions: async () => [] } });
    expect([await load(entries), await load(entries), await load(linked)]).toEqual([1, 1, 2]);
    latest.version = "1.3.0";
    expect([await load(linked), await load(entries)]).toEqual([2, 2]);
    const { resolution } = (await linked.snapshot()).state();
    expect(resolution.modules).toEqual([{ name: "a", version: "1.2.0", digest: "d" }]);
  });

  test("a declaration is a root, and making an older one a root does not upgrade its app", async () => {
    const latest = { version: "1.2.0", digest: "d" };
    const { entries } = await start({
      apps: { get: async () => ({ latest }), listVersions: async () => [] },
    });
    const dir = await folderWith({
      "_index.yaml": index(CART, "{ name: app, kind: ns.dependency, component: a, version: ^1.0.0 }"),
    });
    const roots = async () => (await entries.snapshot()).state().entries.map(({ registry }) => registry.root);
    await entries.load(dir, { owner: "shop" });
    expect(await roots()).toEqual([true, false]);
    const declaration = await entries.get("shop:app");
    await change(entries, (changes) => changes.update({ ...declaration, dependency_root: false }));
    latest.version = "1.3.0";
    await entries.load(dir, { owner: "shop" });
    expect(await roots()).toEqual([true, false]);
    expect((await entries.snapshot()).state().resolution.modules[0].version).toBe("1.2.0");
  });

  test("numbers read as Go's yaml.v3 reads them", async () => {
    const { entries, load } = await loader();
    const cases = [
      ...[
        ["0600", 384],
        ["-017", -15],
        ["0o17", 15],
        ["089", 89],
        ["0", 0],
        ["!!int 010", 8],
        ["+12", 12],
      ],
      ...[
        ["1_000", 1000],
        ["0b101", 5],
        ["0X1f", 31],
        ["-0x10", -16],
        ["1_0.5", 10.5],
        [".5", 0.5],
        ["1e3", 1000],
      ],
      ...[
        ["'0600'", "0600"],
        ["!!str 0600", "0600"],
        ["_1", "_1"],
        ["1:30", "1:30"],
        ["1e999", "1e999"],
      ],
    ];
    await load({
      "_index.yaml": index(`{ name: n, kind: k, data: [${cases.map(([text]) => text).join(", ")}] }`),
    });
    expect((await entries.get("shop:n")).data).toEqual(cases.map(([, value]) => value));
  });

  test("exclude leaves out files and folders, by their path within the root", async () => {
    const { entries } = await start();
    const root = await folderWith({
      "a/_index.yaml": index(CART),
      "a/test/_index.yaml": index(CART),
      "test/deep/_index.yaml": "not: [yaml",
    });
    await symlink("nowhere", join(root, "a/.#_index.yaml"));
    const load = (...exclude) => entries.load(root, { owner: "shop", exclude });
    for (const globs of [["**/test"], ["**/test/**"], ["./test/", "*/test/*.{yaml,yml}"]]) {
      expect((await load(...globs)).id).toBe(1);
    }
    await fails(load("test"), "INVALID", { naming: ["already defined"] });
    for (const glob of ["", "/test", "../test", "!a"])
      await fails(load(glob), "INVALID", { naming: ["exclude"] });
  });

  test("an entry that only a dot hides is not deleted, unless its file is excluded", async () => {
    const { entries, load } = await loader();
    await load({ "_index.yaml": index(CART, "{ name: gone, kind: k }") });
    const root = await folderWith({
      "_index.yaml": index("{ name: gone, kind: k }"),
      ".old/a.yaml": index(CART),
    });
    await symlink("nowhere", join(root, ".#_index.yaml"));
    await fails(entries.load(root, { owner: "shop" }), "INVALID", { naming: [".old/a.yaml:3", "shop:cart"] });
    await entries.load(root, { owner: "shop", exclude: [".old"] });
    expect(ids(await entries.find({}))).toEqual(["shop:gone"]);
  });

  test("dryRun gives the operations in order, makes the checks, and reaches no store or handler", async () => {
    const { entries, load, replica } = await loader();
    await load({ "_index.yaml": index(CART, "{ name: old, kind: k, token: t }") });
    const handler = recorder();
    await entries.listen("**", handler);
    handler.take();
    const dir = await folderWith({
      "_index.yaml": index("{ name: cart, kind: k, fs: z }", "{ name: z, kind: k }"),
    });
    const options = { owner: "shop", dryRun: true };
    expect(await entries.load(dir, options)).toEqual([
      { kind: "entry.delete", entry: entry("shop:old", {}, { token: "t" }, "k") },
      { kind: "entry.create", entry: entry("shop:z", {}, {}, "k") },
      { kind: "entry.update", entry: entry("shop:cart", {}, { fs: "z" }, "k") },
    ]);
    await fails(entries.load(dir, { ...options, owner: "other" }), "CONFLICT");
    expect([ids(await entries.versions()), handler.log]).toEqual([[0, 1], []]);
    const blind = await replica({ authorize: (action) => action !== "registry.get" });
    expect((await blind.load(dir, options))[0].entry).toEqual({ id: "shop:old", kind: "", meta: {} });
  });

  test("a load goes on top of an unrelated commit, and conflicts with another of its owner", async () => {
    const { entries, load, replica } = await loader();
    const other = await replica();
    const theirs = await folderWith({ "_index.yaml": index("{ name: theirs, kind: j }") });
    const meanwhile = [
      () => create(other, entry("a:unrelated")),
      () => other.load(theirs, { owner: "mine" }),
    ];
    await entries.listen("k", { commit: () => meanwhile.shift()?.() });
    const options = { owner: "shop", by: "ci", note: "first" };
    const version = await entries.load(await folderWith({ "_index.yaml": index(CART) }), options);
    expect(version).toMatchObject({ id: 2, by: "ci", note: "first" });
    await fails(load({ "_index.yaml": index("{ name: x, kind: k }") }, "mine"), "CONFLICT", {
      retryable: true,
    });
  });

  test("a byte-order mark, any line end, a merge key and several documents read as a clean file does", async () => {
    const { entries, load } = await loader();
    const clean = index("name: a\n    kind: k\n    text: |\n      x\n      y", "{ name: b, kind: k }");
    await load({ "_index.yaml": clean });
    const merged = clean
      .replace("entries:", "base: &base { kind: k }\nentries:")
      .replace("b, kind: k", "b, <<: *base");
    const split = `---\n${clean.replace("  - { name: b", "---\nnamespace: shop\nentries:\n  - { name: b")}---\n`;
    for (const text of [
      `\ufeff${clean.replaceAll("\n", "\r\n")}`,
      clean.replaceAll("\n", "\r"),
      merged,
      split,
    ]) {
      expect((await load({ "_index.yaml": text })).id).toBe(1);
    }
    expect((await entries.get("shop:a")).data).toEqual({ text: "x\ny\n" });
  });

  test("a bad file is INVALID, names its place, and deletes nothing", async () => {
    const { entries, load } = await loader();
    await load({ "_index.yaml": index(CART) });
    for (const [name, text, ...naming] of [
      ["_index.yaml", index(CART, "{ name: x, kind: k"), "_index.yaml:"],
      ["_index.yaml", "", "empty"],
      ["_index.yaml", "name: x\nkind: k\n", "namespace"],
      ["x.yaml", "entries: []\n", "namespace"],
      ["x.yaml", "namespace: [\n", "x.yaml:"],
      ["x.yaml", "namespace: x\n", "entries"],
      ["x.yaml", Buffer.from(`\ufeff${index(CART)}`, "utf16le"), "UTF-8"],
      ["x.yaml", Buffer.from(index("{ name: café, kind: k }"), "latin1"), "UTF-8"],
      ["x.yaml", index(CART, "{ name: ' ', kind: k }"), "x.yaml:4", "name"],
      ["x.yaml", index("{ name: 404, kind: k }"), "x.yaml:3", "quotes"],
      ["x.yaml", index("{ name: x }"), "x.yaml:3", "kind"],
      ["x.yaml", index("{ name: x, kind: k, meta: [] }"), "meta"],
      ["x.yaml", index("{ name: x, kind: k, n: .inf }"), "x.yaml:3", "Infinity"],
      ["x.yaml", index("{ name: x, kind: k, n: 12345678901234567890 }"), "x.yaml:3", "digits"],
      ["x.yaml", index("{ name: x, kind: k, n: 0xFFFFFFFFFFFFFFFFF }"), "x.yaml:3", "digits"],
      ["x.yaml", index("{ name: x, kind: k, n: !include a.yaml }"), "x.yaml:3", "!include"],
      ["x.yaml", index(`&a ${CART}`, "*a", "*typo"), "x.yaml:5", "typo"],
      ["x.yaml", index("&self { name: x, kind: k, again: *self }"), "itself"],
      ["x.yaml", index("name: x\n    kind: k\n    data: 1\n    source: a"), "x.yaml:6", "source"],
      ["x.yaml", "namespace: x\nname: x\nkind: k\nsource: a\ndata: 1\n", "x.yaml:4", "source"],
      ["x.yaml", index("name: x\n    kind: k\npath: /x"), "x.yaml:5", "path"],
      ["x.yaml", index("name: x\n    kind: k\n\xa0\xa0\xa0\xa0path: /x"), "x.yaml:5", "no-break"],
      ["x.yaml", index("name: x\n    kind: k\n    tls:\n    \xa0\xa0cert: c"), "x.yaml:6", "no-break"],
      ["x.yaml", "namespace:\xa0x\nentries: []\n", "x.yaml:1", "no-break"],
      ["x.json", '{ "namespace": "x", "name": ', "x.json:1"],
      ["x.yaml", index(CART, CART), "x.yaml:4", "x.yaml:3", "shop:cart"],
      ["x.yaml", index("{ name: x, kind: k, source: file://none.lua }"), "x.yaml:3", "none.lua"],
    ]) {
      await fails(load({ "ok.yaml": "namespace: ok\nentries: []", [name]: text }), "INVALID", { naming });
    }
    await fails(load({ "other.yaml": "a: 1" }), "INVALID", { naming: ["no entry file"] });
    await fails(load({ "_index.yaml": index(CART) }, " "), "INVALID");
    await fails(entries.load(join(await folderWith({}), "none"), { owner: "shop" }), "INVALID", {
      naming: ["none"],
    });
    expect([ids(await entries.find({})), ids(await entries.versions())]).toEqual([["shop:cart"], [0, 1]]);
  });

  // Other systems refuse a name that is not UTF-8.
  test.runIf(process.platform === "linux")("a folder that cannot be entered deletes nothing", async () => {
    const { entries } = await start();
    const root = await folderWith({
      "ok.yaml": "namespace: ok\nentries: []",
      "cafe/_index.yaml": index(CART),
    });
    await symlink("nowhere", join(root, "dangling"));
    await entries.load(root, { owner: "shop" });
    const inLatin1 = Buffer.concat([Buffer.from(root), Buffer.from("/café", "latin1")]);
    await rename(join(root, "cafe"), inLatin1);
    await fails(entries.load(root, { owner: "shop" }), "INVALID", { naming: ["caf"] });
    expect(ids(await entries.find({}))).toEqual(["shop:cart"]);
  });

  test("file:// stays inside the root, through links too, and a linked folder is read once", async () => {
    const { entries } = await start();
    const outer = await folderWith({ "outside.txt": "x", "root/real/_index.yaml": index(CART) });
    const root = join(outer, "root");
    await symlink("real", join(root, "alias"));
    await symlink("..", join(root, "real/up"));
    await symlink("../outside.txt", join(root, "link.txt"));
    await entries.load(root, { owner: "shop" });
    expect(ids(await entries.find({}))).toEqual(["shop:cart"]);
    for (const path of ["../outside.txt", "/../outside.txt", "link.txt"]) {
      await writeFile(join(root, "x.yaml"), index(`{ name: x, kind: k, source: "file://${path}" }`));
      await fails(entries.load(root, { owner: "shop" }), "INVALID", {
        naming: ["outside the loaded folder"],
      });
    }
  });
});
