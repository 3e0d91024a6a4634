import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { Importer } from "../../src/apps/registry/importer.ts";
import { confine } from "../../src/http/import-root.ts";
import { createRegistry } from "../../src/index.ts";
import { refused } from "../../src/testing/fixtures.ts";
import { listen, tarEntry } from "../loader/archives.ts";
import { appFiles, folderWith, packageJson, under } from "../loader/folders.ts";
import { hostLoadedApp, ping } from "./support/folders.ts";
import { eightMethodStore } from "./support/model-store.ts";

const ID = "com.acme.demo";
const ACTION = 'key: "a", type: "read", title: "A"';
const AUTH = 'key: "k", type: "bearer", displayName: "K"';
const PARTNER = { baseUrl: "https://x.test/v1", jwksUrl: "http://localhost:1/keys", versions: [1] };
const WITH_PARTNER = { protocol: PARTNER, network: { allow: ["X.test", "localhost"] } };

const files = (lists = "", w6w = {}, others = {}) =>
  appFiles(`export default { ${lists} };`, { "package.json": packageJson(w6w), ...others });
const register = (content) => createRegistry().register(folderWith(content));
const action = (fields) => `actions: [{ ${ACTION}, execute() {}, ${fields} }]`;
const trigger = (fields) =>
  `triggers: [{ key: "t", title: "T", delivery: "w6w-protocol", protocol: { events: ["x"] }, ${fields} }]`;
const eventSelect = (value) =>
  `protocol: { events: ["x", "y"] }, params: [{ key: "eventType", label: "E", type: "select", options: [{ value: "${value}", label: "V" }] }]`;
const external = (fields, w6w = {}) =>
  files(
    "",
    {},
    {
      "package.json": { w6w: { manifest: "app.json", ...w6w } },
      "app.json": { id: ID, name: "demo", displayName: "Demo", version: "1.0.0", ...fields },
    },
  );

async function serve(content) {
  const entries = Object.entries(content).map(([path, text]) =>
    tarEntry({ path: `top/${path}`, text: typeof text === "string" ? text : JSON.stringify(text) }),
  );
  const archive = gzipSync(Buffer.concat([...entries, Buffer.alloc(1024)]));
  return { bitbucketUrl: await listen((_, response) => response.end(archive)) };
}

const REFUSED = [
  [
    '"visibility" in "w6w" is not read. Write it as "classification.visibility"',
    files("", { visibility: "private" }),
  ],
  ['"Maturity" in "w6w"', files("", { Maturity: "beta" })],
  ['"successor" in "w6w"', files("", { successor: "a.b" })],
  ['Write it as "classification" in "w6w"', files("", { clasification: { visibility: "private" } })],
  [
    '"visibility" in "package.json"',
    files("", {}, { "package.json": packageJson({}, { visibility: "private" }) }),
  ],
  ['"visibility" in "app.json"', external({ visibility: "private" })],
  ['Write it as "classification" in "app.json"', external({}, { classification: { visibility: "private" } })],
  ['classification has no field "Visibility"', files("", { classification: { Visibility: "private" } })],
  ['"exceute" is no hook. Name it "execute"', files(`actions: [{ ${ACTION}, exceute() {} }]`)],
  ['action "a": it has no "execute" function', files(`actions: [{ ${ACTION}, run() {} }]`)],
  ['"execute" must be a function', files(`actions: [{ ${ACTION}, execute: "./run.ts" }]`)],
  ['auth method "k": "sing" is no hook. Name it "sign"', files(`auth: [{ ${AUTH}, test() {}, sing() {} }]`)],
  ['Name it "handleIngest"', files('triggers: [{ key: "t", handleInjest() {} }]')],
  ['"action" in the default export is not read. Name it "actions"', files("action: []")],
  ['Name it "healthChecks"', files("health: []")],
  ["network.allow must be an array", files("", { network: { allow: "x.test" } })],
  ["network must be an object", files("", { network: ["x.test"] })],
  ['network has no field "allowed"', files("", { network: { allowed: ["x.test"] } })],
  ["network.allow[1] must be a host name", files("", { network: { allow: ["::1", "https://x.test"] } })],
  [
    'health check "h": network.allow must',
    files('healthChecks: [{ key: "h", network: { allow: "x.test" } }]'),
  ],
  ['protocol trigger "t": the manifest has no "protocol"', files(trigger(""))],
  ['it may not have "poll"', files(trigger("poll() {}"), WITH_PARTNER)],
  ['delivery must be "w6w-protocol"', files(trigger('type: "protocol", delivery: undefined'), WITH_PARTNER)],
  ["protocol.events must be at least one", files(trigger("protocol: { events: [] }"), WITH_PARTNER)],
  ['a select param "eventType"', files(trigger(eventSelect("z")), WITH_PARTNER)],
  ['protocol.baseUrl needs its host "x.test"', files("", { protocol: PARTNER, network: { allow: ["*"] } })],
  [
    "must be an https URL",
    files("", { ...WITH_PARTNER, protocol: { ...PARTNER, baseUrl: "http://x.test" } }),
  ],
  ["no user, query", files("", { ...WITH_PARTNER, protocol: { ...PARTNER, baseUrl: "https://x.test/?" } })],
  ["protocol.versions must be", files("", { ...WITH_PARTNER, protocol: { ...PARTNER, versions: [2] } })],
  ['"./lib" in w6w.build.include must lie beside', files("", { build: { include: ["./lib"] } })],
];

it.each(REFUSED)(
  "is refused, but loads from its source if it is already stored: %s",
  async (problem, content) => {
    const [store, dir] = [eightMethodStore(), folderWith(content)];
    const registry = createRegistry({ store });
    expect(await refused("invalid_app", registry.register(dir))).toContain(problem);
    expect(await registry.get(ID)).toBeUndefined();

    const { version } = await new Importer({}, {}).reimport(dir, {});
    await store.putVersion({ version, promoteToLatestIfHigher: true });
    expect((await registry.load(ID)).manifest).toEqual(version.manifest);
  },
);

it("what a host's own loader gives is held to the format too", async () => {
  const loadAppFn = async (dir) => hostLoadedApp(dir, { classification: { Visibility: "private" } });
  expect(await refused("invalid_app", createRegistry({ loadAppFn }).register(folderWith({})))).toContain(
    "Visibility",
  );
});

it.each([
  [files(`actions: [0, 1].map(() => ({ ${ACTION}, execute() {} }))`), 'action "a": its key is used twice'],
  [files(`auth: [0, 1].map((n) => ({ ${AUTH}, test: n && (() => {}) }))`), 'no "test"', "used twice"],
  [
    files(action('params: [{ type: "strnig" }, 5]')),
    'action "a", params[0]: key must be',
    "params[0]: label must be",
    'but is "strnig"',
    "params[1]: it must be an object, but is 5",
  ],
  [
    files(
      action(
        'params: ["section", "group"].map((type) => ({ key: type, label: "L", type, children: [{ key: "section", label: "L", type: "text" }, { key: "group", label: "L", type: "text" }] }))',
      ),
    ),
    'params[1]: the key "group" is used twice',
  ],
  [files(action("parms: []")), '"parms" is not read. Name it "params"'],
  [files(action('type: "raed", helper() {}')), '"helper" is no hook', 'but is "raed"'],
  [
    files(`${action("")}, options: {}`, { colour: "red" }),
    '"colour" in "w6w"',
    '"options" in the default export',
  ],
  [files("", { appearance: { icon: { svg: "./icon.svg" } } }), 'there is no file "./icon.svg"'],
  [files("", { appearance: { icon: "./icon.svg" } }), "appearance.icon must be an object with svg"],
  [files('healthChecks: [{ key: "h", title: "H", kind: "quota" }]'), 'neither "check" nor "unavailable"'],
  [
    files('interfaces: [{ interfaceId: "i@1", methods: { get: { uses: { action: "b" } } } }]'),
    'method "get" uses no action',
  ],
])("%#: is registered with warnings", async (content, ...warnings) => {
  expect(await register(content)).toMatchObject({
    registered: true,
    warnings: warnings.map((warning) => expect.stringContaining(warning)),
  });
});

it("an app that keeps to the format has no warnings, and one with endless mistakes a bounded list", async () => {
  expect(await register(files(trigger(eventSelect("y")), WITH_PARTNER))).not.toHaveProperty("warnings");
  expect((await register(files(action("params: Array(20000).fill(5)")))).warnings).toHaveLength(201);
});

it.each([
  ['{\r\n  "w6w": {},\r\n}', "a trailing comma at line 2, column 12"],
  ['{\n  "a": [1,\n  2, ]\n}', "a trailing comma at line 3, column 4"],
  ['{\n  "a": 1\n  "b": 2\n}', "comma expected at line 3, column 3"],
  ["{\n  // note\n}", "comment token at line 2, column 3"],
])("the place where %j stops being JSON is named", async (text, place) => {
  expect(await refused("invalid_app", register({ "package.json": text }))).toContain(place);
});

it("transformManifest can read the app's folder, also that of a download", async () => {
  const content = files("", {}, { "README.md": "Long." });
  const transformManifest = async ({ loadedApp, manifest }) => ({
    ...manifest,
    longDescription: readFileSync(join(loadedApp.dir, "README.md"), "utf8"),
  });
  const sources = await serve(under("app", content));
  for (const ref of [folderWith(content), "bitbucket:acme/apps#app"]) {
    const { version } = await createRegistry({ transformManifest, sources }).register(ref);
    expect(version.manifest.longDescription).toBe("Long.");
  }
});

it("the export `app` becomes the bundle's default, and the values of @w6w/types work", async () => {
  const entry = `import * as w6w from "@w6w/types";
    const file = { kind: "file", id: "", contentType: "", filename: "", expiresAt: "", size: 0 };
    const execute = () => [
      [w6w.healthScope({ kind: "service" }), w6w.healthScope({ kind: "quota" })],
      [w6w.isFileRef(file), w6w.isFileRef({ ...file, size: "0" }), w6w.isFileRef(null)],
      [w6w.REAUTH_REQUIRED, new w6w.ReauthRequiredError("gone").code],
      w6w.redact({ id: "c", credential: "secret", label: undefined }),
    ];
    export const app = { actions: [{ ${ACTION}, execute }] };`;
  const registry = createRegistry();
  await registry.register(folderWith(appFiles(entry)));
  expect(await ping(await registry.load(ID))).toStrictEqual([
    ["app", "connection"],
    [true, false, false],
    ["reauth_required", "reauth_required"],
    { id: "c" },
  ]);
});

describe("w6w.build.include", () => {
  const appWith = (include, from = "../shared/reply.ts") =>
    appFiles(
      `import reply from "${from}"; export default { actions: [{ ${ACTION}, execute: () => reply }] };`,
      {
        "package.json": packageJson({
          build: { include },
          appearance: { icon: { svg: "../shared/icon.svg" } },
        }),
      },
    );
  const beside = (app) => ({
    ...under("app", app),
    "shared/reply.ts": 'export default "shared";',
    "shared/icon.svg": "<svg/>",
    "other/reply.ts": 'export default "other";',
  });

  it("opens the folders that it names to imports and icons, wherever the source starts", async () => {
    const root = folderWith(beside(appWith(["../shared"])));
    const registry = createRegistry();
    expect(await registry.register(join(root, "app"))).not.toHaveProperty("warnings");
    expect(await ping(await registry.load(ID))).toBe("shared");
    expect(await registry.register(`${root}#app`)).toMatchObject({ registered: false, codeChanged: false });
  });

  it.each([
    [["../shared"], "../other/reply.ts", '"../other/reply.ts" leaves the source'],
    [["../shared"], "../shared/out/reply.ts", "is a link that leaves the source"],
    [[".."], undefined, "must lie beside"],
    [["../.."], undefined, "must lie beside"],
    [["../shared/out"], undefined, "goes through a link"],
    [["../absent"], undefined, "is not a folder"],
    [["../shared/tests"], undefined, "is test code"],
    [["../shared", "../shared/."], undefined, "overlaps"],
    ["../shared", undefined, "must be an array"],
  ])("%j opens no more: %s", async (include, from, problem) => {
    const root = folderWith(beside(appWith(include, from)));
    symlinkSync("../other", join(root, "shared/out"));
    expect(await refused("invalid_app", createRegistry().register(join(root, "app")))).toContain(problem);
  });

  it("does not lead out of a download or an import root", async () => {
    const app = appWith(["../shared"]);
    const dir = join(folderWith(beside(app)), "app");
    const registry = createRegistry({ sources: await serve(app) });
    for (const ref of ["bitbucket:acme/apps", confine(".", dir)]) {
      expect(await refused("invalid_app", registry.register(ref))).toContain(
        "w6w.build.include leaves the source",
      );
    }
    // A refresh must find the same bounds.
    const plain = folderWith(files());
    expect((await registry.register(confine(".", plain))).version.sourceRef).toBe(`${plain}#.`);
  });
});
