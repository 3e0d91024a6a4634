import { resolve } from "node:path";
import {
  type AppCatalog,
  buildDelta,
  createEntryRegistry,
  type EntryRegistry,
  type Operation,
  type Snapshot,
  type Version,
} from "../../entries/index.ts";
import { RedisEntryStore } from "../../redis/index.ts";
import { parseConditions } from "../conditions.ts";
import { storeOptions, using, withRegistry } from "../connect.ts";
import type { CommonOptions } from "../options.ts";
import { note, report } from "../output.ts";
import { table } from "../table.ts";

interface AtOptions extends CommonOptions {
  at?: number;
}

export function load(
  options: CommonOptions & { owner?: string; resolve?: boolean },
  folder: string,
): Promise<void> {
  // A load deletes what its owner no longer has, so two folders must never share an owner by accident.
  const owner = options.owner ?? resolve(folder);
  const loadInto = (entries: EntryRegistry) =>
    moveHead(options, entries, () => entries.load(folder, { owner }));
  if (!options.resolve) return withEntries(options, loadInto);
  return withRegistry(options, (apps) => withEntries(options, loadInto, apps));
}

export function rollback(options: CommonOptions, version: number): Promise<void> {
  return withEntries(options, (entries) => moveHead(options, entries, () => entries.applyVersion(version)));
}

export function get(options: AtOptions, id: string): Promise<void> {
  return withEntries(options, async (entries) => {
    const entry = (await snapshotOf(entries, options.at)).get(id);
    await report(options, entry, () => JSON.stringify(entry, null, 2).split("\n"));
  });
}

export function find(options: AtOptions, conditions: string[]): Promise<void> {
  const filter = parseConditions(conditions);
  return withEntries(options, async (entries) => {
    const found = (await snapshotOf(entries, options.at)).find(filter);
    if (found.length === 0 && !options.json) return note("No entries match.");
    await report(options, found, () => table([["ID", "KIND"], ...found.map(({ id, kind }) => [id, kind])]));
  });
}

export function versions(options: CommonOptions): Promise<void> {
  return withEntries(options, async (entries) => {
    const head = await entries.currentVersion();
    const all = (await entries.versions()).map((version) => ({
      id: version.id,
      previous: version.previous()?.id,
      current: version.id === head.id,
    }));
    const rows = all.map(({ id, previous, current }) => [
      current ? `v${id} (current)` : `v${id}`,
      previous === undefined ? "" : `v${previous}`,
    ]);
    await report(options, all, () => table([["VERSION", "PREVIOUS"], ...rows]));
  });
}

export function diff(options: CommonOptions, from: number, to: number | undefined): Promise<void> {
  return withEntries(options, async (entries) => {
    const delta = deltaBetween(await snapshotOf(entries, from), await snapshotOf(entries, to));
    if (delta.length === 0 && !options.json) return note("The two versions hold the same entries.");
    await report(options, delta, () =>
      table(delta.map((step) => [verbOf(step), step.entry.id, step.entry.kind])),
    );
  });
}

function withEntries(
  options: CommonOptions,
  use: (entries: EntryRegistry) => Promise<void>,
  apps?: AppCatalog,
): Promise<void> {
  return using(RedisEntryStore.connect(storeOptions(options)), (store) =>
    use(createEntryRegistry({ store, apps })),
  );
}

function snapshotOf(entries: EntryRegistry, version: number | undefined): Promise<Snapshot> {
  return version === undefined ? entries.snapshot() : entries.snapshotAt(version);
}

function deltaBetween(from: Snapshot, to: Snapshot): Operation[] {
  return buildDelta(from.entries(), to.entries());
}

function verbOf({ kind }: Operation): string {
  return kind.replace("entry.", "");
}

/** Runs a write, and reports how the version that it leads to differs from the head before it. */
async function moveHead(options: CommonOptions, entries: EntryRegistry, write: () => Promise<Version>) {
  const before = await entries.snapshot();
  const version = await write();
  const verbs = deltaBetween(before, await entries.snapshotAt(version)).map(verbOf);
  const [created, updated, deleted] = ["create", "update", "delete"].map(
    (verb) => verbs.filter((each) => each === verb).length,
  );
  const head = await entries.snapshot();
  const resolution = head.version().id === version.id ? head.state().resolution : undefined;
  await report(options, { version: version.id, created, updated, deleted, resolution }, () => [
    version.id === before.version().id
      ? `Nothing changed. The current version is ${version}.`
      : `The current version is ${version}: ${created} created, ${updated} updated, ${deleted} deleted.`,
    ...(resolution?.modules ?? []).map((pin) => `Pinned: ${pin.name} ${pin.version}`),
  ]);
}
