import { symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openPackEntry, readPack } from "../../src/loader/pack.ts";
import { archiveRequest } from "../../src/loader/sources/providers.ts";
import { formatRef, parseRef } from "../../src/loader/sources/ref.ts";
import { openSource } from "../../src/loader/sources.ts";
import { folderWith, refusal } from "./folders.ts";

const open = (ref) => openSource(ref, { local: true, tokens: false });

describe("parsing", () => {
  test.each([
    ["github:a/b", { scheme: "github", repository: "a/b", gitRef: undefined, subPath: "" }],
    ["github:a/b@feature/x@2#apps/c#d", { gitRef: "feature/x@2", subPath: "apps/c#d" }],
    ["gitlab:a/b/c.d@v1", { scheme: "gitlab", repository: "a/b/c.d", gitRef: "v1" }],
    ["file:a%20b#c", { scheme: "file", path: "a%20b", subPath: "c" }],
    ["./a:b", { scheme: "file", path: "./a:b" }],
  ])("%s", (ref, expected) => {
    expect(parseRef(ref)).toMatchObject(expected);
  });

  test.each([
    ...[
      "",
      "#a",
      "file:",
      "npm:a",
      "github:a",
      "github:a/b/c",
      "github:../b",
      "github:a/b@",
      "github:a/b@x/../y",
    ],
    ...["bitbucket:a/b@x//y", "gitlab:a/b?x=1", "a\0b", "a".repeat(5000), undefined, 7],
  ])("%#: a malformed ref is invalid_query", (ref) => {
    expect(() => parseRef(ref)).toThrow(
      expect.objectContaining(refusal("invalid_query", "is not a source reference")),
    );
  });

  test.each([
    "https://user:hunter2@example.com/a/b",
    "HTTPS://hunter2@example.com/a/b",
    "github:hunter2@a/b",
    "github:a/b?token=hunter2",
  ])("the secret in %s stays out of the error", (ref) => {
    expect(() => parseRef(ref)).toThrow(
      expect.objectContaining({ message: expect.not.stringContaining("hunter2") }),
    );
  });

  test("any text is refused by name, or round-trips and stays inside its repository's URL", () => {
    const piece = fc.oneof(
      fc.constantFrom(
        "a",
        "b",
        "/",
        "@",
        "#",
        ".",
        "..",
        "%2e%2e",
        "%",
        "?",
        ":",
        "\\",
        " ",
        "é",
        "\n",
        "\ud800",
      ),
      fc.string({ unit: "binary", maxLength: 2 }),
    );
    const start = fc.constantFrom(
      "",
      "file:",
      "github:",
      "github:a/b@",
      "gitlab:a/b",
      "gitlab:a/b@",
      "bitbucket:a/b@",
    );
    const base = "http://127.0.0.1/base";
    const options = { githubApiUrl: base, gitlabUrl: base, bitbucketUrl: base };
    const property = fc.property(start, fc.array(piece, { maxLength: 6 }), (prefix, pieces) => {
      let ref;
      try {
        ref = parseRef(prefix + pieces.join(""));
      } catch (error) {
        expect(error.code).toBe("invalid_query");
        expect(error.message).not.toMatch(/\p{Cc}/u);
        return;
      }
      expect(parseRef(formatRef(ref))).toEqual(ref);
      if (ref.scheme === "file") return;
      const { url } = archiveRequest(ref, false, options);
      const path = {
        github: `repos/${ref.repository}/tarball/${ref.gitRef ?? "HEAD"}`,
        gitlab: `api/v4/projects/${ref.repository}/repository/archive.tar.gz`,
        bitbucket: `${ref.repository}/get/${ref.gitRef ?? "HEAD"}.tar.gz`,
      }[ref.scheme];
      expect(url.origin + decodeURIComponent(url.pathname) + url.hash).toBe(`${base}/${path}`);
    });
    fc.assert(property, { seed: 1, numRuns: 5000 });
  });
});

describe("a local source", () => {
  test("is stored with an absolute path and a tidy sub-path", async () => {
    const root = folderWith({ "apps/a/index.ts": "" });
    const path = relative(".", root);
    expect(await open(`file:${path}#./apps//a/`)).toMatchObject({
      ref: `file:${root}#apps/a`,
      root,
      dir: join(root, "apps/a"),
    });
    expect(await open(path)).toMatchObject({ ref: root, root, dir: root });
  });

  test("is forbidden without access, whether or not it exists", async () => {
    const root = folderWith({});
    for (const ref of [root, `file:${root}/absent`]) {
      await expect(openSource(ref, { local: false, tokens: true })).rejects.toMatchObject(
        refusal("forbidden", "sources.ownersMayUseLocal"),
      );
    }
  });

  test.each([
    ["/absent", "source_error", "no such folder"],
    ["/file.txt", "source_error", "it is a file"],
    ["#file.txt", "source_error", 'no folder "file.txt"'],
    ["#link", "source_error", "leaves the source"],
    ["#a/../../x", "invalid_query", "leaves the source"],
    ["#..\\x", "invalid_query", "leaves the source"],
    ["#/x", "invalid_query", "leaves the source"],
  ])("%s is refused", async (suffix, code, message) => {
    const root = folderWith({ "file.txt": "" });
    symlinkSync(folderWith({}), join(root, "link"));
    await expect(open(root + suffix)).rejects.toMatchObject(refusal(code, message));
  });
});

describe("a pack", () => {
  const pack = {
    kind: "pack",
    manifestVersion: "1",
    name: "p",
    apps: [{ path: "./a", id: "com.acme.a", optional: true }],
  };
  const read = async (content) => readPack(await open(folderWith({ "w6w-pack.json": content })));

  test("reads the same with a byte-order mark and CRLF", async () => {
    expect(await read(`\ufeff${JSON.stringify(pack, null, "\t").replaceAll("\n", "\r\n")}`)).toEqual(pack);
  });

  test.each([
    ["{,}", '"w6w-pack.json" is not valid JSON'],
    [{ ...pack, kind: "app" }, 'kind must be "pack", but is "app"'],
    [{ ...pack, manifestVersion: 1 }, 'manifestVersion must be "1", but is 1'],
    [{ ...pack, name: "" }, "name must be"],
    [{ ...pack, apps: undefined }, "apps must be an array, but is missing"],
    [{ ...pack, apps: ["./a"] }, "apps[0] must be an object"],
    [{ ...pack, apps: [{}] }, "apps[0].path must be"],
    [{ ...pack, apps: [{ path: "a", version: 1 }] }, "apps[0].version must be a string"],
  ])("%#: a bad file is refused by name", async (content, message) => {
    await expect(read(content)).rejects.toMatchObject(refusal("invalid_query", message));
  });

  test("takes null in an optional field as absent", async () => {
    const { apps } = await read({ ...pack, apps: [{ path: "a", version: null }] });
    expect(apps).toStrictEqual([{ path: "a" }]);
  });

  test("a missing file is refused by name", async () => {
    await expect(readPack(await open(folderWith({})))).rejects.toMatchObject(
      refusal("invalid_query", "w6w-pack.json"),
    );
  });

  test("an entry's ref opens on its own, also under a sub-path, and cannot leave the pack", async () => {
    const root = folderWith({ "pack/apps/a/index.ts": "", "beside/index.ts": "" });
    const source = await open(`${root}#pack`);
    const entry = await openPackEntry(source, ".\\apps\\a");
    expect(entry).toEqual({ ref: `${root}#pack/apps/a`, root, dir: join(root, "pack/apps/a") });
    expect(await open(entry.ref)).toMatchObject(entry);
    await expect(openPackEntry(source, "../beside")).rejects.toMatchObject(
      refusal("invalid_query", "leaves"),
    );
    await expect(openPackEntry(source, "absent")).rejects.toMatchObject(
      refusal("source_error", "pack/absent"),
    );
  });
});
