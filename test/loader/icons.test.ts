import { symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, it } from "vitest";
import { Importer } from "../../src/apps/registry/importer.ts";
import { hostLoadedApp } from "../apps/support/folders.ts";
import { appFiles, folderWith, packageJson, under } from "./folders.ts";

const SVG = '<svg xmlns="http://www.w3.org/2000/svg"/>\r\n';
const PNG = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a]);
const icon = (type, content) => ({ type, bytes: new Uint8Array(Buffer.from(content)) });
const importFrom = (ref, hooks = {}) => new Importer(hooks, {}).import(ref, undefined);
const withIcons = (appearance, files = {}) =>
  appFiles(undefined, { "package.json": packageJson({ appearance }), ...files });

it("reads the icon and the dark icon byte for byte, outside both digests", async () => {
  const appearance = { icon: { svg: "./a.svg", url: "b.PNG" }, darkMode: { icon: { url: "b.PNG" } } };
  const first = await importFrom(folderWith(withIcons(appearance, { "a.svg": SVG, "b.PNG": PNG })));
  expect(first.icons).toEqual({ light: icon("image/svg+xml", SVG), dark: icon("image/png", PNG) });
  expect(first.warnings).toEqual([]);

  const { version } = await importFrom(folderWith(withIcons(appearance, { "a.svg": "<svg/>" })));
  expect(version).toMatchObject({ digest: first.version.digest, codeDigest: first.version.codeDigest });
});

it.each([
  [{ sizes: { "16x16": "small.png", "128x128": "wide.gif" } }, icon("image/gif", "wide")],
  [{ svg: "missing.svg", url: "small.png" }, icon("image/png", "small")],
  [{ url: "full.webp" }, icon("image/webp", "x".repeat(2 ** 18))],
  [{ url: `data:image/png;base64,${PNG.toString("base64")}` }, icon("image/png", PNG)],
  [{ svg: `data:image/svg+xml;charset=utf-8,${encodeURIComponent(SVG)}` }, icon("image/svg+xml", SVG)],
])("takes the best image that can be read: %j", async (image, light) => {
  const files = { "small.png": "small", "wide.gif": "wide", "full.webp": "x".repeat(2 ** 18) };
  expect((await importFrom(folderWith(withIcons({ icon: image }, files)))).icons).toEqual({ light });
});

it.each([
  ["nothing.svg", 'there is no file "nothing.svg"'],
  ["large.svg", '"large.svg" is larger than 256 KiB'],
  ["empty.svg", '"empty.svg" is empty'],
  ["index.ts", '"index.ts" is none of .svg, .png'],
  ["link.svg", '"link.svg" is a link'],
  ["../outside.svg", '"../outside.svg" leaves the source'],
  ["up/outside.svg", "is a link that leaves the source"],
  ["data:text/html,<p>", "its data: URI is none of"],
  ["data:image/png;base64,?", "cannot be decoded"],
  [5, "it must be a path, but is 5"],
])("warns of the icon %s, and reads nothing", async (svg, problem) => {
  const files = { "real.svg": SVG, "large.svg": "x".repeat(2 ** 18 + 1), "empty.svg": "" };
  const root = folderWith({ ...under("app", withIcons({ icon: { svg } }, files)), "outside.svg": SVG });
  symlinkSync("real.svg", join(root, "app/link.svg"));
  symlinkSync("..", join(root, "app/up"));
  const { icons, warnings } = await importFrom(join(root, "app"));
  expect(icons).toEqual({});
  expect(warnings).toEqual([expect.stringContaining(problem)]);
  expect(warnings[0]).toMatch(/^appearance\.icon\.svg /);
});

it("leaves an absolute URL alone", async () => {
  const files = withIcons({ icon: { url: "http://127.0.0.1/icon.png" } });
  const { icons, warnings } = await importFrom(folderWith(files));
  expect({ icons, warnings }).toEqual({ icons: {}, warnings: [] });
});

it("reads the folder of a host's own loader, if it is one", async () => {
  const hooks = { loadAppFn: async (dir) => hostLoadedApp(dir), resolveSource: async (ref) => ref };
  const { icons } = await importFrom(relative(".", folderWith({ "icon.svg": SVG })), hooks);
  expect(icons).toEqual({ light: icon("image/svg+xml", SVG) });
  for (const name of ["db:row-7", "x".repeat(300)]) {
    const { icons, warnings } = await importFrom(name, hooks);
    expect({ icons, warnings }).toEqual({ icons: {}, warnings: [] });
  }
});
