import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Action } from "hotshelf";
import { Random, times } from "./random.ts";
import { generateTemplates } from "./templates.ts";
import { sentence } from "./words.ts";

const CLIENT = `import type { HookContext } from "@w6w/types";

export async function request(ctx: HookContext, path: string, body: Record<string, unknown>) {
  const response = await ctx.fetch(\`https://api.example.com/\${path}\`, { method: "POST", body: JSON.stringify(body) });
  if (!response.ok) throw new Error(\`\${path} failed with \${response.status}: \${await response.text()}\`);
  return response.json();
}
`;

/** Apps shaped like those of w6w-io/w6w-apps: a file an action, and about 70 KB of TypeScript in all. */
export function writePack(dir: string, count: number): void {
  const random = new Random(5);
  const apps = generateTemplates(count).map(({ manifest, actions, auth }, index) => {
    const { description, categories, network } = manifest;
    const name = `app-${index}`;
    const w6w = { id: `com.example.${name}`, displayName: `App ${index}`, categories, network };
    const appearance = { icon: { svg: "./icon.svg", alt: w6w.displayName } };
    const imports = actions.map(({ key }, at) => `import action${at} from "./actions/${key}.ts";\n`);
    const listed = actions.map((_, at) => `action${at}`);
    writeFiles(join(dir, name), {
      "package.json": JSON.stringify({
        name,
        version: "1.0.0",
        description,
        license: "MIT",
        author: "Example",
        w6w: { ...w6w, appearance },
      }),
      "icon.svg": '<svg xmlns="http://www.w3.org/2000/svg"/>',
      "index.ts": `${imports.join("")}import auth from "./auth.ts";\n\nexport default { actions: [${listed}], auth: [auth] };\n`,
      "auth.ts": `export default { ${fieldsOf(auth[0])}, test: async () => ({ ok: true }) };\n`,
      "lib/client.ts": CLIENT,
      ...Object.fromEntries(
        actions.map((action) => [`actions/${action.key}.ts`, actionSource(random, action)]),
      ),
    });
    return { path: `./${name}` };
  });
  const pack = { manifestVersion: "1", kind: "pack", name: "bench", displayName: "Benchmark", apps };
  writeFiles(dir, { "w6w-pack.json": JSON.stringify(pack) });
}

/** The entry module of each app that the pack in `dir` lists. */
export function packEntryFiles(dir: string): string[] {
  const read = (...path: string[]) => JSON.parse(new TextDecoder().decode(readFileSync(join(dir, ...path))));
  try {
    return read("w6w-pack.json").apps.map(({ path }: { path: string }) => {
      const { w6w, main } = read(path, "package.json");
      return resolve(dir, path, w6w?.entry ?? main ?? "index.ts");
    });
  } catch (error) {
    throw new Error(`--pack needs a folder with a w6w-pack.json and its apps: ${(error as Error).message}`);
  }
}

function actionSource(random: Random, action: Action): string {
  const keys = (action.params ?? []).map(({ key }) => key);
  return `import type { HookContext } from "@w6w/types";
import { request } from "../lib/client.ts";

interface Input {
${keys.map((key) => `  /** ${sentence(random, 10)} */\n  ${key}?: string;`).join("\n")}
}

/**
${times(10, () => ` * ${sentence(random, 13)}`).join("\n")}
 */
export default {${fieldsOf(action)},
  async execute(input: Input, ctx: HookContext) {
    const body: Record<string, unknown> = {};
${keys.map((key) => `    if (input.${key} !== undefined) body.${key} = String(input.${key}).trim();`).join("\n")}
    return { result: await request(ctx, "${action.key}", body) };
  },
};
`;
}

function fieldsOf(value: unknown): string {
  return JSON.stringify(value, null, 2).slice(1, -2);
}

function writeFiles(dir: string, files: Record<string, string>): void {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text);
  }
}
