import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, it } from "vitest";
import { folderWith } from "../loader/folders.ts";
import { repositoryRoot } from "../support/index.ts";

const HOST = `
  import { createRegistry } from "./dist/index.js";
  createRegistry().register("examples/apps/hello").catch(({ name, retryable, message }) => {
    console.log(JSON.stringify({ name, retryable, message }));
  });`;

it.each([
  ["cjs", "host.cjs"],
  ["esm", "host.mjs"],
])("a host that is bundled as %s is told to keep hotshelf external", async (format, name) => {
  const outfile = join(folderWith({}), name);
  const stdin = { contents: HOST, resolveDir: repositoryRoot };
  await build({ stdin, outfile, format, bundle: true, platform: "node", logLevel: "silent" });
  const { stdout } = await promisify(execFile)(process.execPath, [outfile], { cwd: repositoryRoot });
  expect(JSON.parse(stdout)).toEqual({
    name: "RegistryError",
    retryable: false,
    message: expect.stringContaining('Keep "hotshelf" external'),
  });
});
