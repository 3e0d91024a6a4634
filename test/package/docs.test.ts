import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { transform } from "esbuild";
import { expect, it, onTestFinished } from "vitest";
import { repositoryRoot, runNode, startRedis } from "../support/index.ts";

const pages = [
  "README.md",
  ...readdirSync(join(repositoryRoot, "docs"), { recursive: true }).map((name) => `docs/${name}`),
];

// A block that cannot run by itself is fenced as `ts fragment`.
const examples = pages
  .filter((page) => page.endsWith(".md"))
  .flatMap((page) => {
    const text = readFileSync(join(repositoryRoot, page), "utf8");
    return Array.from(text.matchAll(/^ *```ts\r?\n(.*?)^ *```/gms), (block) => [
      `${page}:${text.slice(0, block.index).split("\n").length}`,
      block[1],
    ]);
  });

it.each(examples)("the example at %s runs to its end", async (_, source) => {
  const server = await startRedis();
  onTestFinished(server.stop);
  const { code } = await transform(source, { loader: "ts", format: "esm", target: "node20" });
  const result = await runNode(code, { env: { REDIS_URL: server.url }, timeoutMs: 170_000 });
  expect(result.code, result.stderr || result.stdout).toBe(0);
});

it("every link between pages leads to a file, and to a heading of it", () => {
  const textOf = (path) => readFileSync(join(repositoryRoot, path), "utf8");
  const anchorsOf = (path) =>
    Array.from(textOf(path).matchAll(/^#+ (.*)/gm), ([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...pages, "CHANGELOG.md", "CONTRIBUTING.md"]
    .filter((page) => page.endsWith(".md"))
    .flatMap((page) =>
      Array.from(textOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)).flatMap(
        ([link, path, anchor]) => {
          const target = path ? join(page, "..", path) : page;
          return existsSync(join(repositoryRoot, target)) && (!anchor || anchorsOf(target).includes(anchor))
            ? []
            : `${page} ${link}`;
        },
      ),
    );
  expect(broken).toEqual([]);
});
