import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { loadFolder, refuseIfAny } from "../../src/loader/load-folder.ts";

/** A temporary folder that holds `files` until the test ends. An object is saved as JSON. */
export function folderWith(files) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "loader-test-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    const isRaw = typeof content === "string" || Buffer.isBuffer(content);
    writeFileSync(join(root, name), isRaw ? content : JSON.stringify(content, null, 2));
  }
  return root;
}

export function packageJson(w6w = {}, topLevel = {}) {
  return {
    name: "@acme/demo",
    version: "1.0.0",
    license: "MIT",
    author: { name: "Acme" },
    ...topLevel,
    w6w: {
      id: "com.acme.demo",
      displayName: "Demo",
      categories: ["other"],
      appearance: { icon: {} },
      ...w6w,
    },
  };
}

export function appFiles(entry = "export default {};", others = {}) {
  return { "package.json": packageJson(), "index.ts": entry, ...others };
}

export function under(folder, files) {
  return Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));
}

/** A pack of the apps `app.n0`, `app.n1` and so on, with these entry modules. */
export function packFiles(entries) {
  const apps = entries.map((_, index) => ({ path: `n${index}` }));
  const folders = apps.map(({ path }, index) =>
    under(path, appFiles(entries[index], { "package.json": packageJson({ id: `app.${path}` }) })),
  );
  const pack = { kind: "pack", manifestVersion: "1", name: "demo", apps };
  return Object.assign({ "w6w-pack.json": pack }, ...folders);
}

export function refusal(code, text) {
  return { name: "RegistryError", code, message: expect.stringContaining(text) };
}

/** Refuses only what cannot be loaded at all. */
export async function loadWhole(folder) {
  const loaded = await loadFolder(folder);
  refuseIfAny(folder, loaded.findings.fatal);
  return loaded;
}

/** Loads the app that `files` make up, or the one in their folder `subPath`. */
export function load(files, subPath = "") {
  const root = folderWith(files);
  return loadWhole({ root, dir: join(root, subPath) });
}
