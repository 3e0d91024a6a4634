import { expect, test } from "vitest";
import { assembleApp, describeApp, freezeApp, storedCodeOf } from "../../src/loader/loaded-app.ts";
import { appFiles, load, packageJson, refusal } from "./folders.ts";

async function storedApp() {
  const entry = `export default {
    actions: [{ key: "a", ports: { out: 2 } }, { key: "b" }],
    auth: [{ key: "k", displayName: "Key", test() {} }],
    triggers: [{ key: "t", poll() {} }],
    healthChecks: [{ key: "h" }],
  };`;
  const manifest = { id: "com.acme.demo", version: "1.0.0", ports: { in: 1, out: 1 } };
  const { app, sourceDigest } = await load(
    appFiles(entry, { "package.json": packageJson({ manifest: "app.json" }), "app.json": manifest }),
  );
  return {
    app,
    ...JSON.parse(JSON.stringify({ description: describeApp(app), code: storedCodeOf(app, sourceDigest) })),
  };
}

function hostApp() {
  return {
    code: { kind: "dir", dir: "/apps/demo", entryPath: "/apps/demo/index.ts" },
    manifest: { id: "com.acme.demo", assetsRoot: "/apps/demo" },
    actions: new Map([["a", { definition: { key: "a" } }]]),
    auths: [{ auth: { key: "k" }, hooks: new Set(["sign"]) }],
    netAllowlist: [],
  };
}

function expectImmutable(value) {
  if (typeof value !== "object" || value === null) return;
  expect(Object.isFrozen(value)).toBe(true);
  const isCollection = value instanceof Map || value instanceof Set;
  for (const method of isCollection ? [value instanceof Map ? "set" : "add", "delete", "clear"] : []) {
    expect(() => value[method]("a")).toThrow("cannot be changed");
  }
  for (const member of isCollection ? value.values() : Object.values(value)) expectImmutable(member);
}

test("stored JSON gives back the same app, with ports merged only in its description", async () => {
  const { app, description, code } = await storedApp();
  const assembled = assembleApp(description, code);
  expect(assembled).toStrictEqual(app);
  expect(description.actions.map(({ ports }) => ports)).toEqual([
    { in: 1, out: 2 },
    { in: 1, out: 1 },
  ]);
  expect([...assembled.actions.values()]).toStrictEqual([
    { definition: { key: "a", ports: { out: 2 } } },
    { definition: { key: "b" } },
  ]);
  expect(assembled.auths[0].auth).toBe(description.auth[0]);
  expectImmutable(assembled);
});

test("the stored manifest decides the version and the allowed hosts", async () => {
  const { description, code } = await storedApp();
  const manifest = { ...description.manifest, version: "1.0.1", network: { allow: ["example.com"] } };
  expect(assembleApp({ ...description, manifest }, code)).toMatchObject({
    manifest,
    netAllowlist: ["example.com"],
  });
});

test("a bundle that does not match its hash is refused", async () => {
  const { description, code } = await storedApp();
  expect(() => assembleApp(description, { ...code, bundle: `${code.bundle};` })).toThrow(
    expect.objectContaining(refusal("digest_mismatch", "com.acme.demo")),
  );
});

test("a host's app with no triggers, checks or bundle is described without its assetsRoot", () => {
  expect(describeApp(hostApp())).toStrictEqual({
    manifest: { id: "com.acme.demo" },
    actions: [{ key: "a" }],
    auth: [{ key: "k" }],
    triggers: [],
    health: [],
    interfaces: [],
  });
  expect(storedCodeOf(hostApp())).toBeUndefined();
});

test("immutable: a frozen copy leaves the host's app its own", () => {
  const app = hostApp();
  const copy = freezeApp(app);
  app.actions.get("a").definition.key = "changed";
  app.auths[0].hooks.clear();
  expect(copy).toStrictEqual(hostApp());
  expectImmutable(copy);
});
