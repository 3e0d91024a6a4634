import { refuseExtra } from "../core/parse.ts";
import * as is from "../core/schema.ts";
import { LOAD_OPTIONS, OWNER, ROLLBACK_OPTIONS } from "./arguments.ts";
import { HandlerCalls } from "./handlers/calls.ts";
import { newSubscription } from "./handlers/handlers.ts";
import type { EffectiveState } from "./history/effective-state.ts";
import { LocalState } from "./history/local-state.ts";
import type { VersionState } from "./history/state.ts";
import type { EntryStore } from "./history/store.ts";
import type { Version } from "./history/versions.ts";
import { toOperations } from "./model/delta.ts";
import type { EntrySet } from "./model/entry-set.ts";
import { type EntryError, invalid, parseArgument, toEntryError } from "./model/errors.ts";
import { ParsedFilter } from "./model/filter.ts";
import { bareDelete, type QueuedOperation } from "./model/operations.ts";
import { ReadSet } from "./model/read-set.ts";
import { PATHS_OPTION, PathTree } from "./model/references.ts";
import type {
  AnyFilter,
  AppCatalog,
  Attribution,
  Authorize,
  CheckedFilter,
  Entry,
  EntryId,
  EntryLoadOptions,
  Handler,
  Operation,
  Resolution,
  Rollback,
} from "./model/types.ts";
import { prepareOverlay } from "./overlay-rules.ts";
import { Permissions } from "./permissions.ts";
import { EntryReader, OverlaySnapshot, Snapshot } from "./snapshot.ts";
import { EntryWriter } from "./writer.ts";

export interface EntryRegistryOptions {
  store: EntryStore;
  /** The app registry that `ns.dependency` entries resolve against. */
  apps?: AppCatalog | undefined;
  authorize?: Authorize | undefined;
  /** Where entries hold their references. Default: `DEPENDENCY_PATHS`. */
  dependencyPaths?: readonly string[] | undefined;
  /** Gets the failures that no call can throw, such as an observer's. Default: a process warning. */
  onError?: ((error: EntryError) => void) | undefined;
}

export interface History {
  versions(): Promise<Version[]>;
  getVersion(id: number): Promise<Version>;
  snapshotAt(versionOrId: Version | number): Promise<Snapshot>;
  /** Each `applyVersion` that moved the head, oldest first. */
  rollbacks(): Promise<Rollback[]>;
}

const OPTIONS = is.fields({
  store: is.withMethods<EntryStore>("a MemoryEntryStore or a connected RedisEntryStore", "leasedHead"),
  apps: is.optional(is.withMethods<AppCatalog>("an app registry", "get", "listVersions")),
  authorize: is.optional(is.callback<Authorize>()),
  dependencyPaths: PATHS_OPTION,
  onError: is.optional(is.callback<EntryRegistryOptions["onError"]>()),
} satisfies is.FieldsOf<EntryRegistryOptions>);

export function createEntryRegistry(options: EntryRegistryOptions, ...extra: []): EntryRegistry {
  refuseExtra(extra.at(0), invalid);
  return new EntryRegistry(parseArgument(OPTIONS, options, "The argument of createEntryRegistry"));
}

export class EntryRegistry {
  readonly #local: LocalState;
  readonly #writer: EntryWriter;
  readonly #permissions: Permissions;
  readonly #isOpenToAll: boolean;
  readonly #calls: HandlerCalls;
  readonly #paths: PathTree;

  constructor({
    store,
    apps,
    authorize,
    dependencyPaths,
    onError = process.emitWarning,
  }: EntryRegistryOptions) {
    const report = (error: unknown) => {
      try {
        onError(toEntryError(error));
      } catch (failure) {
        process.emitWarning(toEntryError(failure, "onError failed"));
      }
    };
    this.#permissions = new Permissions(authorize);
    this.#isOpenToAll = authorize === undefined;
    this.#calls = new HandlerCalls(report);
    this.#paths = PathTree.of(dependencyPaths);
    this.#local = new LocalState(store, this.#paths, {
      onChange: () => this.#writer.notifyHandlers(),
      onError: report,
    });
    this.#writer = new EntryWriter({ store, local: this.#local, calls: this.#calls, apps, report });
  }

  /** Rejects with NOT_FOUND if there is no such entry. */
  get(id: string | EntryId): Promise<Entry> {
    // Not async, and with no more than this on the warm path: it is the registry's hottest call.
    const entry = this.#calls.stateOfCaller() ? undefined : this.#local.leasedEntry(id as string);
    if (entry === undefined) return this.#read((reader) => reader.get(id));
    return this.#isOpenToAll ? Promise.resolve(entry) : this.#ifAllowed(entry);
  }

  async find<Given extends AnyFilter>(filter: CheckedFilter<Given>): Promise<Entry[]> {
    const search = new ParsedFilter(filter);
    return this.#read((reader) => reader.find(search));
  }

  /** The effective state, its version and its resolution, captured together. */
  async snapshot(): Promise<Snapshot> {
    const { durable, layers } = await this.#effective(true);
    return this.#snapshotOf(durable.state, layers, durable.state.resolution);
  }

  /** That version's durable entries, with no overlay entries and no resolution. */
  async snapshotAt(versionOrId: Version | number): Promise<Snapshot> {
    const effective = await this.#effective(true);
    const state = await this.#local.stateAt(effective, effective.durable.tree.idOf(versionOrId));
    return this.#snapshotOf(state, [state.entries]);
  }

  /** One owner's process-local entries. Its changesets write the overlay and make no version. */
  async overlay(owner: string): Promise<OverlaySnapshot> {
    const name = parseArgument(OWNER, owner, "The owner").trim();
    const guard = () => this.#permissions.require("registry.overlay.get", name);
    guard();
    const effective = await this.#effective(true);
    const overlay = effective.overlay(name);
    const source = {
      reader: new EntryReader([overlay.entries], this.#calls.readsOfCaller()),
      version: this.#local.version(effective.durable.state),
      paths: this.#paths,
      apply: (operations: readonly QueuedOperation[], options: unknown) => {
        parseArgument(is.NO_OPTIONS, options, "The argument of an overlay's apply");
        return this.#writer.applyOverlay(prepareOverlay(name, overlay, operations, this.#permissions));
      },
    };
    return new OverlaySnapshot(source, guard, overlay.generation);
  }

  async currentVersion(): Promise<Version> {
    return this.#local.version((await this.#effective(true)).durable.state);
  }

  /** All versions of all branches, by ascending id, starting with 0. */
  async versions(): Promise<Version[]> {
    const effective = await this.#effective(true);
    return this.#local.versions(effective, 0, effective.durable.tree.newest);
  }

  async history(): Promise<History> {
    return {
      versions: () => this.versions(),
      getVersion: async (given) => {
        const effective = await this.#effective(true);
        const id = effective.durable.tree.idOf(given);
        return (await this.#local.versions(effective, id, id))[0] as Version;
      },
      snapshotAt: (versionOrId) => this.snapshotAt(versionOrId),
      rollbacks: async () => this.#local.rollbacks(await this.#effective(true)),
    };
  }

  /** Moves the head to any version, on any branch, and gives that version. None is made or deleted. */
  async applyVersion(versionOrId: Version | number, options: Attribution = {}): Promise<Version> {
    const attribution = parseArgument(ROLLBACK_OPTIONS, options, "The second argument of applyVersion");
    this.#permissions.require("registry.apply_version");
    return this.#writer.applyVersion(versionOrId, attribution);
  }

  /** Adds a handler that can reject a change. Gives the function that removes it. */
  async listen(pattern: string, handler: Handler): Promise<() => void> {
    return this.#subscribe(pattern, handler, true);
  }

  /** Adds a handler whose errors never affect a write. Gives the function that removes it. */
  async observe(pattern: string, handler: Handler): Promise<() => void> {
    return this.#subscribe(pattern, handler, false);
  }

  /** Makes the owner's entries equal the files under `dir`. Gives the new version, or the head if they did. */
  load(dir: string, options: EntryLoadOptions & { dryRun?: false | undefined }): Promise<Version>;
  /** With `dryRun`, gives the operations that a load would make, in dependency order. */
  load(dir: string, options: EntryLoadOptions & { dryRun: true }): Promise<Operation[]>;
  load(dir: string, options: EntryLoadOptions): Promise<Version | Operation[]>;
  async load(dir: string, options: EntryLoadOptions): Promise<Version | Operation[]> {
    const {
      owner,
      exclude = [],
      dryRun,
      ...attribution
    } = parseArgument(LOAD_OPTIONS, options, "The options of load");
    this.#permissions.require("registry.apply");
    // Imported here so that a replica that only reads never loads the YAML parser.
    const { readEntryFiles } = await import("./files/folder.ts");
    const files = { ...(await readEntryFiles(dir, exclude, this.#paths)), owner: owner.trim() };
    if (!dryRun) return this.#writer.apply(files, attribution);
    const steps = await this.#writer.rehearse(files, await this.#effective(true));
    // A delete's entry comes from the registry, and not from the caller's files.
    return toOperations(steps).map((operation) =>
      operation.kind === "entry.delete" && !this.#permissions.allows("registry.get", operation.entry.id)
        ? bareDelete(operation.entry.id)
        : operation,
    );
  }

  /** A handler gets every entry of its kinds, whatever `registry.get` allows, so it has a permission of its own. */
  #subscribe(pattern: string, handler: Handler, canReject: boolean): Promise<() => void> {
    const subscription = newSubscription(pattern, handler, canReject);
    this.#permissions.require("registry.listen", pattern);
    return this.#writer.subscribe(subscription);
  }

  #effective(fresh: boolean): EffectiveState | Promise<EffectiveState> {
    return this.#calls.stateOfCaller() ?? this.#local.sync(fresh);
  }

  async #read<T>(read: (reader: EntryReader) => T): Promise<T> {
    const reads = this.#calls.readsOfCaller();
    return read(new EntryReader((await this.#effective(false)).layers, reads, this.#permissions));
  }

  async #ifAllowed(entry: Entry): Promise<Entry> {
    this.#permissions.require("registry.get", entry.id);
    return entry;
  }

  #snapshotOf(state: VersionState, layers: readonly EntrySet[], resolution?: Resolution): Snapshot {
    const reads = this.#calls.readsOfCaller() ?? new ReadSet();
    return new Snapshot({
      reader: new EntryReader(layers, reads, this.#permissions),
      version: this.#local.version(state),
      resolution,
      paths: this.#paths,
      apply: (operations, { expectHead, ...attribution }, isRepeat) => {
        this.#permissions.require("registry.apply");
        const changeset = { basis: { state, layers }, reads, operations, expectHead: expectHead || isRepeat };
        return this.#writer.apply(changeset, attribution);
      },
    });
  }
}
