import { once } from "node:events";
import { resolve } from "node:path";
import { groupBy } from "../../core/group-by.ts";
import {
  type AppCatalog,
  type Attribution,
  buildDelta,
  createEntryRegistry,
  type Entry,
  type EntryLoadOptions,
  type EntryRegistry,
  type Label,
  type Operation,
  type Snapshot,
  type Version,
} from "../../entries/index.ts";
import { RedisEntryStore } from "../../redis/index.ts";
import { parseConditions } from "../conditions.ts";
import { storeOptions, using, withRegistry } from "../connect.ts";
import type { CommonOptions } from "../options.ts";
import { note, report } from "../output.ts";
import { stopSignal } from "../signals.ts";
import { table } from "../table.ts";

interface AtOptions extends CommonOptions {
  at?: number;
}

type LoadFlags = CommonOptions & Partial<EntryLoadOptions> & { resolve?: boolean };

export function load(options: LoadFlags, folder: string): Promise<void> {
  // A load deletes what its owner no longer has, so two folders must never share an owner by accident.
  const { owner = resolve(folder), exclude, by, note } = options;
  const given = { owner, exclude, by, note };
  const loadInto = async (entries: EntryRegistry) =>
    options.dryRun
      ? reportOperations(
          options,
          await entries.load(folder, { ...given, dryRun: true }),
          "Nothing would change.",
        )
      : moveHead(options, entries, () => entries.load(folder, given), owner.trim());
  if (!options.resolve) return withEntries(options, loadInto);
  return withRegistry(options, (apps) => withEntries(options, loadInto, apps));
}

export function rollback(options: CommonOptions & Attribution, version: number): Promise<void> {
  const { by, note } = options;
  return withEntries(options, (entries) =>
    moveHead(options, entries, () => entries.applyVersion(version, { by, note })),
  );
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
    const rollbacksTo = groupBy(await (await entries.history()).rollbacks(), ({ to }) => [to]);
    const all = (await entries.versions()).map((version) => ({
      ...version,
      previous: version.previous()?.id,
      current: version.id === head.id,
      rollbacks: rollbacksTo.get(version.id),
    }));
    const cellsOf = ({ at = "", by = "", note = "" }: Partial<Label>) => [at, by, note];
    const rows = all.flatMap(({ id, previous, current, rollbacks = [], ...label }) => [
      [
        current ? `v${id} (current)` : `v${id}`,
        previous === undefined ? "" : `v${previous}`,
        ...cellsOf(label),
      ],
      ...rollbacks.map((each) => ["  rollback", `v${each.from}`, ...cellsOf(each)]),
    ]);
    await report(options, all, () => table([["VERSION", "PREVIOUS", "AT", "BY", "NOTE"], ...rows]));
  });
}

export function diff(options: CommonOptions, from: number, to: number | undefined): Promise<void> {
  return withEntries(options, async (entries) => {
    const delta = deltaBetween(await snapshotOf(entries, from), await snapshotOf(entries, to));
    await reportOperations(options, delta, "The two versions hold the same entries.");
  });
}

export function watch(options: CommonOptions, kinds: string): Promise<void> {
  return withEntries(options, async (entries) => {
    const stopped = once(stopSignal(), "abort");
    // A new handler first gets the entries that exist, which are no change.
    let isWatching = false;
    const print = (kind: Operation["kind"]) => (entry: Entry) =>
      isWatching &&
      report(options, { kind, entry }, () => [
        [new Date().toISOString(), ...rowOf({ kind, entry })].join("  "),
      ]);
    await entries.observe(kinds, {
      add: print("entry.create"),
      update: print("entry.update"),
      delete: print("entry.delete"),
    });
    isWatching = true;
    note("Watching for changes. Press Ctrl-C to stop.");
    await stopped;
  });
}

async function reportOperations(
  options: CommonOptions,
  operations: Operation[],
  ifNone: string,
): Promise<void> {
  if (operations.length === 0 && !options.json) return note(ifNone);
  await report(options, operations, () => table(operations.map(rowOf)));
}

function rowOf(operation: Operation): string[] {
  return [verbOf(operation), operation.entry.id, operation.entry.kind];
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

function deltaBetween(from: Snapshot, to: Snapshot, owner?: string): Operation[] {
  const entriesOf = (snapshot: Snapshot) =>
    snapshot.state().entries.filter(({ registry }) => owner === undefined || registry.owner === owner);
  return buildDelta(entriesOf(from), entriesOf(to));
}

function verbOf({ kind }: Operation): string {
  return kind.replace("entry.", "");
}

/** Runs a write, and reports how the version that it leads to differs from the head before it, for `owner` if given. */
async function moveHead(
  options: CommonOptions,
  entries: EntryRegistry,
  write: () => Promise<Version>,
  owner?: string,
) {
  const before = await entries.snapshot();
  const version = await write();
  const verbs = deltaBetween(before, await entries.snapshotAt(version), owner).map(verbOf);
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
