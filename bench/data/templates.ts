// The descriptions that a catalog repeats under new names: generated, or those in HOTSHELF_CATALOG.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import type { Action, AppDescription } from "hotshelf";
import { Random, times } from "./random.ts";
import { CATEGORIES, capitalized, NOUNS, sentence, VERBS } from "./words.ts";

export const CATALOG_FILE = process.env.HOTSHELF_CATALOG || undefined;

/** Quantile and JSON size of the descriptions of the 247 apps in w6w-io/w6w-apps. */
const REAL_SIZES = [
  [0, 2_200],
  [0.5, 16_000],
  [0.9, 33_000],
  [0.98, 52_000],
  [1, 76_000],
] as const;

export function loadTemplates(): AppDescription[] {
  return CATALOG_FILE ? readTemplates(CATALOG_FILE) : generateTemplates(247);
}

export function generateTemplates(count: number): AppDescription[] {
  const random = new Random(1);
  const sizes = random.sample(times(count, (index) => sizeAt(index / (count - 1))));
  return sizes.map((bytes) => generate(random, bytes));
}

function readTemplates(file: string): AppDescription[] {
  const bytes = readFileSync(file);
  const lines = new TextDecoder().decode(file.endsWith(".gz") ? gunzipSync(bytes) : bytes).split("\n");
  const templates = lines.flatMap((line, index) => {
    if (line.trim() === "") return [];
    try {
      const { manifest, actions, auth } = JSON.parse(line);
      if (manifest?.id && Array.isArray(actions) && Array.isArray(auth)) return [{ manifest, actions, auth }];
      throw new Error("a field is missing");
    } catch (error) {
      const expected = "must be { manifest, actions, auth } as JSON";
      throw new Error(
        `HOTSHELF_CATALOG: line ${index + 1} of ${file} ${expected}: ${(error as Error).message}`,
      );
    }
  });
  if (templates.length === 0) throw new Error(`HOTSHELF_CATALOG: ${file} holds no apps.`);
  return templates;
}

function sizeAt(quantile: number): number {
  const above = REAL_SIZES.findIndex(([known], index) => index > 0 && known >= quantile);
  const [[from, small], [to, large]] = REAL_SIZES.slice(above - 1) as [[number, number], [number, number]];
  return small + ((large - small) * (quantile - from)) / (to - from);
}

function generate(random: Random, bytes: number): AppDescription {
  const actions: Action[] = [];
  const description: AppDescription = {
    manifest: {
      manifestVersion: "1",
      id: "com.example.template",
      name: "template",
      displayName: "Template",
      version: "1.0.0",
      description: sentence(random, 12 + random.below(16)),
      categories: [...new Set(random.zipf(CATEGORIES, 2))],
      appearance: { icon: { svg: "./assets/icon.svg", alt: "Icon" } },
      author: { name: "Example" },
      license: "MIT",
      network: { allow: ["api.example.com"] },
    },
    actions,
    auth: [
      {
        key: "api-key",
        type: "apiKey",
        displayName: "API key",
        description: sentence(random, 20),
        apiKey: { in: "header", name: "X-Api-Key" },
        fields: [{ key: "apiKey", label: "API key", type: "secret", required: true }],
      },
    ],
  };
  for (let size = JSON.stringify(description).length; size < bytes; ) {
    actions.push(action(random, actions.length));
    size += JSON.stringify(actions.at(-1)).length;
  }
  return description;
}

function action(random: Random, index: number): Action {
  const [verb, noun] = [random.pick(VERBS), random.pick(NOUNS)];
  return {
    key: `${noun}-${verb}-${index}`,
    type: random.pick(["read", "perform", "search"]),
    resource: noun,
    title: `${capitalized(verb)} ${noun}`,
    description: sentence(random, 8 + random.below(14)),
    params: random.sample(NOUNS, 1 + random.below(7)).map((name) => param(random, name)),
    output: random.sample(NOUNS, 1 + random.below(3)).map((key) => field(key, "object")),
  };
}

function field<const Type>(key: string, type: Type) {
  return { key, label: capitalized(key), type };
}

function param(random: Random, name: string) {
  const type = random.pick([
    "string",
    "string",
    "string",
    "string",
    "number",
    "boolean",
    "json",
    "select",
  ] as const);
  return {
    ...field(name, type),
    ...(random.below(3) === 0 && { required: true }),
    ...(random.below(2) === 0 && { hint: sentence(random, 5 + random.below(14)) }),
    ...(type === "number" && { validation: { min: 1, max: 100, integer: true } }),
    ...(type === "select" && {
      options: random.sample(VERBS, 4).map((value) => ({ value, label: capitalized(value) })),
    }),
  };
}
