import { readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { expect, it } from "vitest";
import { repositoryRoot } from "../support/index.ts";

/** A folder may import from itself and from those before it. docs/architecture.md has the same order. */
const LAYERS = [
  ...[
    "core",
    "loader",
    "apps/types",
    "apps/types.ts",
    "apps/model",
    "apps/query",
    "apps/index",
    "apps/catalog",
  ],
  ...["apps/registry", "index.ts", "entries/model", "entries/history", "entries/handlers", "entries/files"],
  ...[
    "entries",
    "redis/errors.ts",
    "redis/alerts.ts",
    "redis/options.ts",
    "redis/lua.generated.ts",
    "redis/format",
  ],
  ...["redis/transport", "redis/log", "redis", "http", "testing", "cli"],
];

const root = join(repositoryRoot, "src");
const sources = readdirSync(root, { recursive: true })
  .filter((name) => name.endsWith(".ts"))
  .map((name) => [name.replaceAll("\\", "/"), readFileSync(join(root, name), "utf8")]);

function layerOf(file) {
  const layer = LAYERS.findIndex((name) => file === name || file.startsWith(`${name}/`));
  expect(layer, `the layer of ${file}`).toBeGreaterThanOrEqual(0);
  return layer;
}

it("imports point one way", () => {
  const upwards = sources.flatMap(([file, text]) =>
    Array.from(text.matchAll(/(?:from |import\()"(\.[^"]+\.ts)"/g), ([, path]) =>
      posix.join(file, "..", path),
    )
      .filter((target) => layerOf(target) > layerOf(file))
      .map((target) => `${file} imports ${target}`),
  );
  expect(upwards).toEqual([]);
});

it("a word means one thing: no two classes or types share a name", () => {
  const names = sources.flatMap(
    ([, text]) => text.match(/(?<=^(?:export )?(?:class|interface|type) )\w+/gm) ?? [],
  );
  expect(names).toContain("Row");
  expect(names.filter((name, index) => names.indexOf(name) < index)).toEqual([]);
});
