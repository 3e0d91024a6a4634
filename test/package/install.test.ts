// Installs from the npm registry, so it runs with `npm run test:package` and not with `npm test`.
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { redisUrl, repositoryRoot, uniqueNamespace } from "../support/index.ts";

const { exports, devDependencies } = JSON.parse(readFileSync(join(repositoryRoot, "package.json"), "utf8"));
const entryPoints = Object.keys(exports)
  .filter((path) => !path.endsWith(".json"))
  .map((path) => path.replace(".", "hotshelf"));
const scratch = mkdtempSync(join(tmpdir(), "hotshelf-package-"));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

async function run(cwd, program, ...args) {
  const { stdout } = await promisify(execFile)(program, args, { cwd }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

const tool = (name) => join(repositoryRoot, "node_modules/.bin", name);

async function tarball() {
  const packed = await run(repositoryRoot, "npm", "pack", "--silent", "--pack-destination", scratch);
  return join(scratch, packed.trim().split("\n").at(-1));
}

it("publint finds nothing wrong", () => run(repositoryRoot, tool("publint"), "--strict"));

describe.each([
  ["npm pack", tarball],
  // This takes the last commit, not the working tree.
  ["a git URL", () => `git+${pathToFileURL(repositoryRoot)}`],
])("installed from %s", (name, source) => {
  const host = join(scratch, name);
  const namespace = uniqueNamespace();

  beforeAll(async () => {
    mkdirSync(host);
    writeFileSync(join(host, "package.json"), '{ "private": true, "type": "module" }');
    cpSync(join(repositoryRoot, "examples/apps"), join(host, "apps"), { recursive: true });
    const nodeTypes = `@types/node@${devDependencies["@types/node"]}`;
    await run(host, "npm", "install", "--no-audit", "--no-fund", await source(), nodeTypes);
  }, 600_000);

  it("a strictly typed host compiles, imports each entry point, and registers and loads on Redis", async () => {
    const program = `
      import { createRegistry } from "hotshelf";
      import { RedisDataStore } from "hotshelf/redis";
      ${entryPoints.map((each) => `await import("${each}");`).join("\n")}
      const store = await RedisDataStore.connect(${JSON.stringify({ url: redisUrl(), namespace })});
      const registry = createRegistry({ store });
      const { version } = await registry.register("apps/hello");
      console.log(...(await registry.load(version.id)).actions.keys());
      await store.close();`;
    writeFileSync(join(host, "host.ts"), program);
    await run(
      host,
      tool("tsc"),
      "--strict",
      "--module",
      "nodenext",
      "--types",
      "node",
      "--skipLibCheck",
      "host.ts",
    );
    expect(await run(host, process.execPath, "host.js")).toBe("greet\n");
  });

  it("the command registers an app and reads it back", async () => {
    const hotshelf = (...args) =>
      run(
        host,
        join(host, "node_modules/.bin/hotshelf"),
        ...args,
        "--redis",
        redisUrl(),
        "--namespace",
        namespace,
        "--json",
      );
    await hotshelf("register", "apps/notes");
    expect(JSON.parse(await hotshelf("get", "com.example.notes"))).toMatchObject({
      latest: { version: "1.0.0" },
    });
  });
});
