// Inputs and answers that several suites share.
import type { AppSort, Page, RegisteredApp, Registry } from "hotshelf";
import { namePosition, WORKING_SET } from "../data/catalog.ts";
import { times } from "../data/random.ts";
import { idAt, isDescending, PAGE_SIZE, type PlainPage, recentPosition } from "../rivals/plain-redis.ts";
import { forEachConcurrently } from "./concurrent.ts";
import type { Context } from "./context.ts";

export const latestOf = (app: RegisteredApp | undefined) => app?.latest;
export const latestOfEach = ({ items }: Page<RegisteredApp>) => items.map(latestOf);
export const idsOf = ({ items }: Page<{ id: string }>) => items.map(({ id }) => id);

export function workingIds({ catalog }: Context): string[] {
  return catalog.workingSet.map(({ id }) => id);
}

export function workingSetNotes({ apps }: Context): string[] {
  const count = WORKING_SET.toLocaleString("en-US");
  const note = `Warm cases read about ${count} apps, spread over the catalog. The caching rivals hold only those.`;
  return apps > WORKING_SET ? [note] : [];
}

export function randomIds(context: Context): string[] {
  return context.random.picks(workingIds(context), context.settings.scale.queries * 8);
}

export function allIds({ catalog }: Context): string[] {
  return catalog.cards.map(({ id }) => id);
}

export function randomIdSets(context: Context, ids = workingIds(context)): string[][] {
  return times(context.settings.scale.queries, () => context.random.sample(ids, 100));
}

/** Reads each key once, which warms the reader, and gives the results under copies of the keys. */
export async function readAll<T>(keys: readonly string[], read: (key: string) => Promise<T>) {
  const results: [string, T][] = [];
  await forEachConcurrently(keys, async (key) => results.push([structuredClone(key), await read(key)]));
  return results;
}

export interface PageRequest extends PlainPage {
  cursor: string;
}

/** A request for the full page after every `step`th app, in each contender's own terms. */
export async function everyPage({ catalog }: Context, registry: Registry, sort: AppSort, step = 1) {
  const positions = catalog.cards.map(sort.endsWith("name") ? namePosition : recentPosition).sort();
  if (isDescending(sort)) positions.reverse();
  const requests: PageRequest[] = [];
  let cursor: string | undefined;
  for (let index = step - 1; index < positions.length - PAGE_SIZE; index += step) {
    const after = positions[index] as string;
    const { items, nextCursor } = await registry.listSummaries({ sort, cursor, limit: step });
    if (items.at(-1)?.id !== idAt(after))
      throw new Error(`The ${sort} order is not as seeded at ${idAt(after)}.`);
    cursor = nextCursor as string;
    requests.push({ sort, after, cursor });
  }
  return requests;
}

/** In random order. A large catalog gives stretches of its pages, which together cover a working set. */
export function randomPages({ random, settings }: Context, all: readonly PageRequest[]): PageRequest[] {
  const stretches = 20;
  const length = WORKING_SET / stretches - PAGE_SIZE;
  const step = Math.floor(all.length / stretches);
  const pages = all.length > WORKING_SET ? all.filter((_, index) => index % step < length) : all;
  return random.sample(pages, settings.scale.queries * 4);
}

/** Random pages in name order, with their apps in the replica's cache. */
export async function warmPages(context: Context, registry: Registry): Promise<PageRequest[]> {
  const pages = randomPages(context, await everyPage(context, registry, "name"));
  await forEachConcurrently(pages, ({ cursor }) => registry.list({ cursor }));
  return pages;
}

/** Gives ever higher versions, above those of any earlier process. */
export function versionNumbers(): () => string {
  const major = Date.now();
  let patch = 0;
  return () => `${major}.0.${patch++}`;
}
