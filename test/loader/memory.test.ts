import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { appFiles, folderWith, load, refusal } from "./folders.ts";
import { startHost } from "./host.ts";

const nested = (open, close, depth) => `${open.repeat(depth)}0${close.repeat(depth)}`;
const exporting = (expression) => `export default ${expression};`;

function peakMib(pid) {
  try {
    return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
  } catch {
    return 0;
  }
}

test("code that swells the bundler is refused before 512 MiB, and the next app registers", async () => {
  const brackets = exporting(nested("[", "]", 300_000));
  const doubling = Array.from({ length: 40 }, (_, n) => `A${n + 1} = A${n} + A${n}`);
  const host = startHost();
  for (const files of [
    appFiles("import './a.ts'; import './b.ts';", { "a.ts": brackets, "b.ts": brackets }),
    appFiles(exporting(nested("!", "", 4e6))),
    appFiles("import './a.json';", { "a.json": nested("[", "]", 4e6) }),
    appFiles(`export enum E { A0 = "ab", ${doubling} }`),
  ]) {
    expect(await host.install(folderWith(appFiles()))).toBe("ok");
    const [bundler] = host.bundlers();
    let peak = 0;
    const sampler = setInterval(() => {
      peak = Math.max(peak, peakMib(bundler));
    }, 2);
    onTestFinished(() => clearInterval(sampler));
    expect(await host.install(folderWith(files))).toMatchObject({
      code: "too_large",
      message: expect.stringContaining("384 MiB"),
    });
    expect(peak).toBeGreaterThan(128);
    expect(peak).toBeLessThan(512);
  }
});

test("an app with 7 MiB of data registers, and its swollen bundler does not serve the next", async () => {
  const record = (id) => ({
    id,
    name: `Record number ${id}`,
    tags: ["alpha", "beta"],
    lat: id / 8,
    on: true,
  });
  const data = JSON.stringify(Array.from({ length: 90_000 }, (_, id) => record(id)));
  expect(data.length).toBeGreaterThan(7 * 2 ** 20);
  const entry =
    "import data from './data.json'; export default { actions: [{ key: 'a', execute: () => data }] };";
  const host = startHost();
  expect(await host.install(folderWith(appFiles(entry, { "data.json": data })))).toBe("ok");
  expect(host.bundlers()).toEqual([]);
});

test("millions of line ends do not swell the worker", async () => {
  const host = startHost();
  const files = appFiles(`/*${"\r".repeat(31 * 2 ** 20)}*/ export default {};`);
  expect(await host.install(folderWith(files))).toBe("ok");
  expect(peakMib(host.pid)).toBeLessThan(512);
});

test.each([
  ["package.json", { "package.json": `{ "a": ${nested("[", "]", 1e6)} }` }],
  ["a description", appFiles(exporting("{ actions: [{ key: 'a', a: Array(200_001).fill([]) }] }"))],
  ["a built-in function's input", appFiles("(1).toLocaleString('en', { a: Array(200_001).fill([]) });")],
])("%s with too many objects is refused before it is parsed", async (_, files) => {
  await expect(load(files)).rejects.toMatchObject(refusal("too_large", "200000 objects and arrays"));
});

test("brackets in a JSON file's strings are not counted", async () => {
  const files = appFiles();
  files["package.json"].notes = `\\"${"[".repeat(200_001)}`;
  expect((await load(files)).app.manifest.id).toBe("com.acme.demo");
});

test("a built-in function does not split megabytes into items", async () => {
  await expect(load(appFiles("new TextEncoder().encode('€'.repeat(1e6));"))).rejects.toMatchObject(
    refusal("invalid_app", "so long an input"),
  );
});
