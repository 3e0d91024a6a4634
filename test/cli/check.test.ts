import { expect, it } from "vitest";
import { appFiles, folderWith, packageJson, under } from "../loader/folders.ts";
import { setUp } from "./command.ts";

const withoutRedis = () => setUp({ url: "no Redis" });
const app = (entry, w6w) => appFiles(entry, { "package.json": packageJson(w6w) });
const containing = (...texts) => texts.map((text) => expect.stringContaining(text));
const WARNED = app('export default { "\\u001b[2J": 1 };', {});
const WARNING = '"\\u001b[2J" in the default export is not read';

it("the example apps have no error and no warning", async () => {
  expect(await withoutRedis().run("check examples/apps")).toMatchObject({
    code: 0,
    stdout: "3 apps, 0 errors, 0 warnings.\n",
    stderr: "",
  });
});

it("every mistake of every app of a pack is reported in one run", async () => {
  const apps = [
    { path: "manifest", version: "2.0.0" },
    { path: "code" },
    { path: "absent" },
    { path: "good" },
    { path: "clash" },
  ];
  const root = folderWith({
    "w6w-pack.json": { kind: "pack", manifestVersion: "1", name: "demo", apps },
    ...under(
      "manifest",
      app('import "./a.ts";\nimport "./b.ts";', {
        id: "Bad",
        displayName: null,
        visibility: "private",
        appearance: { icon: { svg: "icon.svg" } },
      }),
    ),
    ...under("code", app('export default { actions: [5, { key: "a b", type: "read" }], auth: {} };', {})),
    ...under("good", WARNED),
    ...under("clash", app(undefined, { description: "Other." })),
  });
  const { code, stdout } = await withoutRedis().run(["check", root, "--json"]);
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    errors: 12,
    warnings: 3,
    apps: [
      {
        errors: containing(
          "w6w.displayName",
          "index.ts:1",
          "index.ts:2",
          '"visibility"',
          '"Bad"',
          'not "2.0.0"',
        ),
        warnings: containing('no file "icon.svg"'),
      },
      {
        errors: containing("actions[0]", '"auth" must', '"execute"', "its key must"),
        warnings: containing("title"),
      },
      { path: "absent", errors: containing("no folder") },
      { id: "com.acme.demo", version: "1.0.0", errors: [], warnings: [WARNING] },
      { errors: containing("already") },
    ],
  });
});

it("check and register print a warning as text, and succeed", async () => {
  const dir = folderWith(WARNED);
  expect(await withoutRedis().run(["check", dir])).toMatchObject({
    code: 0,
    stdout: `warning: ${WARNING}\n1 app, 0 errors, 1 warning.\n`,
  });
  expect(await setUp().run(["register", dir])).toMatchObject({
    code: 0,
    stderr: `Warning: com.acme.demo: ${WARNING}.\n`,
  });
});

it("every mistake of a pack file is named", async () => {
  const root = folderWith({
    "w6w-pack.json": { kind: "pack", manifestVersion: 1, name: "a", apps: [{}, 5] },
  });
  const { code, stderr } = await withoutRedis().run(["check", root]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/manifestVersion must.*apps\[0\]\.path must.*apps\[1\] must/);
});
