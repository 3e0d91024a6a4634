import { execFile, execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { describeApp } from "../../src/loader/loaded-app.ts";
import { appFiles, folderWith, load, loadWhole, packageJson, refusal, under } from "./folders.ts";

const root = resolve("examples/apps");
const manifestOf = async (pkg, others = {}) =>
  (await load(appFiles(undefined, { "package.json": pkg, ...others }))).app.manifest;

test("an action and a health check run from a loaded bundle", async () => {
  const { app } = await loadWhole({ root, dir: join(root, "weather") });
  const { default: module } = await import(`data:text/javascript;base64,${btoa(app.code.code)}`);
  const echo = { fetch: async (url) => Response.json({ url }) };
  expect(await module.actions[0].execute({ city: "São Paulo" }, echo)).toEqual({
    url: "https://weather.example.com/forecast?city=S%C3%A3o+Paulo",
  });
  const stateOf = async (states) =>
    (await module.healthChecks[0].check({}, { fetch: async () => Response.json(states) })).state;
  expect(await stateOf([])).toBe("ok");
  expect(await stateOf(["ok", "new", "unknown"])).toBe("unknown");
  expect(await stateOf(["degraded", "unknown"])).toBe("degraded");
  expect(await stateOf(["degraded", "down"])).toBe("down");
});

test("a process started with --input-type and -e loads an app, then exits by itself", async () => {
  const script = `const { loadFolder } = await import("${pathToFileURL("dist/loader/load-folder.js")}");
    const dir = process.argv[1];
    console.log((await loadFolder({ root: dir, dir })).app.manifest.id);`;
  const args = ["--input-type=module", "-e", script, join(root, "hello")];
  const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 20_000 });
  expect(stdout).toBe("com.example.hello\n");
});

describe("the manifest", () => {
  test("takes the listed fields, with package.json's as fallbacks", async () => {
    const topLevel = {
      author: "Acme <dev@example.com> (https://example.com)",
      description: "ignored",
      repository: { url: "https://example.com/git" },
      bugs: "https://example.com/bugs",
      keywords: ["k"],
    };
    const w6w = { description: "", version: null, network: null, signature: "dropped", defaultLocale: "en" };
    expect(await manifestOf(packageJson(w6w, topLevel))).toStrictEqual({
      manifestVersion: "1",
      id: "com.acme.demo",
      name: "demo",
      displayName: "Demo",
      version: "1.0.0",
      description: "",
      categories: ["other"],
      appearance: { icon: {} },
      author: { name: "Acme", email: "dev@example.com", url: "https://example.com" },
      license: "MIT",
      keywords: ["k"],
      repository: "https://example.com/git",
      bugs: "https://example.com/bugs",
      defaultLocale: "en",
    });
  });

  test("is taken whole from an external file", async () => {
    const manifest = { id: "com.acme.other", signature: "kept" };
    expect(await manifestOf({ w6w: { manifest: "app.json" } }, { "app.json": manifest })).toEqual(manifest);
  });

  test.each([
    ["{", '"package.json" is not valid JSON'],
    ["[]", '"package.json" must hold a JSON object'],
    [Buffer.from("\ufeff{}", "utf16le"), '"package.json" is not UTF-8'],
    [{}, '"package.json" has no "w6w" object'],
    [packageJson({ displayName: null }), '"package.json" has no "w6w.displayName"'],
    [packageJson({}, { dependencies: { left: "1" } }), 'lists "dependencies"'],
    [packageJson({ entry: "./main.ts" }), 'there is no file "./main.ts"'],
    [packageJson({ entry: "./*.ts" }), 'there is no file "./*.ts"'],
    [packageJson({ manifest: "app.json" }), 'it has no file "app.json"'],
  ])("%#: a bad package.json is refused by name", async (pkg, message) => {
    await expect(manifestOf(pkg)).rejects.toMatchObject(refusal("invalid_app", message));
  });

  test("a missing package.json and a node_modules folder are refused", async () => {
    await expect(load({})).rejects.toMatchObject(refusal("invalid_app", 'no file "package.json"'));
    await expect(load(appFiles(undefined, { "lib/node_modules/a.js": "" }))).rejects.toMatchObject(
      refusal("invalid_app", "lib/node_modules"),
    );
  });
});

describe("the description", () => {
  test("follows the rules for actions, auth methods, triggers and health checks", async () => {
    const entry = `const hook = () => {};
      export default {
        actions: [
          { key: "a", title: "first" },
          { key: "b", title: "B", execute: hook, resolveFields: hook, healthCheck: { severity: "low" } },
          { key: "a", title: "last", resolveFields: true, nested: { gone: hook, none: undefined } },
        ],
        auth: [{ key: "o", displayName: "OAuth", test: hook, sign: hook, refresh: "no hook",
          oauth2: { tokenUrl: "https://id.example.com:8443/t", revokeUrl: "{{url}}" } }],
        triggers: [
          { key: "p", type: "webhook", poll: hook },
          { key: "w", onSubscribe: hook, onUnsubscribe: hook },
          { key: "x", delivery: "w6w-protocol" },
        ],
        healthChecks: [
          { key: "status", kind: "service", feed: { url: "https://status.example.com/rss" } },
          { key: "quota", check: hook, network: { allow: ["other.example.com"] } },
        ],
      };`;
    const pkg = packageJson({ network: { allow: ["api.example.com"] } });
    const { app } = await load(appFiles(entry, { "package.json": pkg }));
    const { actions, auth, triggers, health } = describeApp(app);
    expect(actions).toStrictEqual([
      { key: "a", title: "last", nested: {} },
      { key: "b", title: "B", resolveFields: true, healthCheck: { severity: "low" } },
    ]);
    expect(Object.keys(auth[0])).toEqual(["key", "displayName", "oauth2"]);
    expect(app.auths[0].hooks).toEqual(new Set(["test", "sign"]));
    expect(triggers.map(({ type }) => type)).toEqual(["poll", "webhook", "protocol"]);
    expect(app.triggers.get("w").hooks).toEqual(new Set(["onSubscribe", "onUnsubscribe"]));
    expect(health[2]).toEqual({ key: "b", title: "B", kind: "dependency", severity: "low" });
    expect(health[3]).toMatchObject({ title: "OAuth credential", kind: "credential", covers: ["auth:o"] });
    const hosts = ["api.example.com", "id.example.com"];
    expect(app.netAllowlist).toEqual(hosts);
    expect([...app.healthChecks].map(([key, check]) => [key, check.hasHook, check.netAllowlist])).toEqual([
      ["status", false, [...hosts, "status.example.com"]],
      ["quota", true, hosts],
      ["b", true, hosts],
      ["auth:o", true, hosts],
    ]);
  });

  test.each([
    ["export const other = {};", "the default export must be an object"],
    ["export default { actions: {} };", '"actions" must be an array'],
    ["export default { auth: [null] };", "auth[0] must be an object"],
    ["export default { actions: [{ title: 'x' }] };", 'actions[0] has no "key"'],
    ["export default { actions: [{ key: 'a', size: 1n }] };", "BigInt"],
    ["export default { triggers: [{ key: 't', onSubscribe() {} }] };", 'without "onUnsubscribe"'],
    ["export default { triggers: [{ key: 't', onSubscribe() {}, onUnsubscribe() {}, poll() {} }] };", "both"],
    ["export default { healthChecks: [{ key: 'h' }, { key: 'h' }] };", 'two health checks have the key "h"'],
  ])("%s is refused", async (entry, message) => {
    await expect(load(appFiles(entry))).rejects.toMatchObject(refusal("invalid_app", message));
  });

  test.each([
    ["\nconst = 1;", "lib/a.ts:2: Expected identifier"],
    ["\n\nthrow new Error('boom \\x1b[2J');", "lib/a.ts:3: Error: boom \\u001b[2J"],
    ["await 0;\nthrow new Error('late');", "lib/a.ts:2: Error: late"],
    ["import './b.ts';", 'lib/a.ts:1: there is no file "./b.ts"'],
  ])("an error names its file and line: %j", async (text, message) => {
    await expect(
      load(appFiles("import './lib/a.ts'; export default {};", { "lib/a.ts": text })),
    ).rejects.toMatchObject(refusal("invalid_app", message));
  });
});

describe("the source digest", () => {
  const lines = "// A comment\nexport const title = `two\nlines`;\n";
  const entry = "import { title } from './title.ts';\nexport default { actions: [{ key: 'a', title }] };\n";
  const files = appFiles(entry, {
    "title.ts": lines,
    "package.json": JSON.stringify(packageJson(), null, 2),
  });

  test("and the app are the same with a byte-order mark, CRLF and another folder", async () => {
    const saved = Object.entries(files).map(([name, text]) => [
      name,
      `\ufeff${text.replaceAll("\n", "\r\n")}`,
    ]);
    expect(await load(under("moved/here", Object.fromEntries(saved)), "moved/here")).toEqual(
      await load(files),
    );
  });

  test("changes with an input's text or name, and with nothing else", async () => {
    const digestWith = async (changes) => (await load({ ...files, ...changes })).sourceDigest;
    const digest = await digestWith({});
    expect(await digestWith({ "unused.ts": "1", "package.json": packageJson({ version: "2.0.0" }) })).toBe(
      digest,
    );
    expect(await digestWith({ "title.ts": `${lines}// More` })).not.toBe(digest);
    expect(await digestWith({ "index.ts": entry.replace("title.ts", "t.ts"), "t.ts": lines })).not.toBe(
      digest,
    );
  });
});

describe("an app stays inside its source", () => {
  function loadBesideSecret(files, links = {}) {
    const outer = folderWith({
      "secret.json": { id: "com.acme.secret" },
      "secret.ts": "export default {};",
      "source/shared/title.ts": "export default 'shared';",
      ...under("source/app", files),
    });
    for (const [name, target] of Object.entries(links))
      symlinkSync(join(outer, target), join(outer, "source/app", name));
    return loadWhole({ root: join(outer, "source"), dir: join(outer, "source/app") });
  }

  test("it may import from the rest of the source, through a link too", async () => {
    const entry =
      "import title from '../shared/title'; import same from './link/title.js'; export default { actions: [{ key: title + same }] };";
    const { app } = await loadBesideSecret(appFiles(entry), { link: "source/shared" });
    expect([...app.actions.keys()]).toEqual(["sharedshared"]);
  });

  test.each([
    ["export { default } from '../../secret.ts';", "leaves the source"],
    ["export { default } from '../../absent.ts';", "leaves the source"],
    ["export { default } from './outside/secret.ts';", "is a link that leaves the source"],
    ["export { default } from '/secret.ts';", "cannot be imported"],
    ["export { default } from 'node:fs';", "cannot be imported"],
    ["export { default } from 'semver';", "cannot be imported"],
    ["export default { run: (name) => import(name) };", "index.ts:1"],
    ["export default { run: (name) => import('./' + name + '.ts') };", "index.ts:1: an import's path must"],
    ["export default { run: (name) => require(name) };", "index.ts:1"],
  ])("%s is refused", async (entry, message) => {
    await expect(loadBesideSecret(appFiles(entry), { outside: "." })).rejects.toMatchObject(
      refusal("invalid_app", message),
    );
  });

  test.each([{ entry: "../../secret.ts" }, { manifest: "../../secret.json" }, { manifest: "linked.json" }])(
    "%j in package.json is refused",
    async (w6w) => {
      const files = appFiles(undefined, { "package.json": packageJson(w6w) });
      await expect(loadBesideSecret(files, { "linked.json": "secret.json" })).rejects.toMatchObject(
        refusal("invalid_app", "leaves the source"),
      );
    },
  );

  test("a computed import tells nothing about the folder that it climbs to", async () => {
    const outside = folderWith({ "full/a.ts": "", "empty/a.txt": "", "broken/package.json": "{ secret" });
    for (const folder of ["full", "empty", "broken", "absent"]) {
      const path = `${"../".repeat(40)}${outside.slice(1)}/${folder}/`;
      const files = under(
        "app",
        appFiles(`export default { run: (name) => import("${path}" + name + ".ts") };`),
      );
      await expect(load(files, "app")).rejects.toThrow(
        /^The app in "app" cannot be loaded: index.ts:1: an import's path must be a plain string.$/,
      );
    }
  });

  test("a source map outside it is not read", async () => {
    const outside = folderWith({
      "a.map": { version: 3, sources: ["secret.ts"], names: [], mappings: "AAAA" },
    });
    const entry = `throw new Error("boom");\n//# sourceMappingURL=${pathToFileURL(join(outside, "a.map"))}`;
    await expect(load(appFiles(entry))).rejects.toMatchObject(
      refusal("invalid_app", "index.ts:1: Error: boom"),
    );
  });

  test("a named pipe is never opened", async () => {
    const dir = folderWith(appFiles("import './pipe.ts';"));
    execFileSync("mkfifo", [join(dir, "pipe.ts")]);
    await expect(loadWhole({ root: dir, dir })).rejects.toMatchObject(refusal("invalid_app", "no file"));
  });

  test("a tsconfig.json or package.json above it changes nothing", async () => {
    const files = appFiles(
      "class A { key = 'a'; unset; } export default { actions: [{ key: Object.keys(new A()).join() }] };",
    );
    const outer = folderWith({
      "tsconfig.json": { compilerOptions: { useDefineForClassFields: false } },
      "package.json": "{ not JSON",
      ...under("app", files),
    });
    const loaded = await loadWhole({ root: join(outer, "app"), dir: join(outer, "app") });
    expect([...loaded.app.actions.keys()]).toEqual(["key,unset"]);
    expect(loaded).toEqual(await load(files));
  });
});
