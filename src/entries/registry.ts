import { refuseExtra } from "../core/parse.ts";
import * as is from "../core/schema.ts";
import { HandlerCalls } from "./handlers/calls.ts";
import { newSubscription } from "./handlers/handlers.ts";
import type { EffectiveState } from "./history/effective-state.ts";
import { LocalState } from "./history/local-state.ts";
import type { VersionState } from "./history/state.ts";
import type { EntryStore } from "./history/store.ts";
import type { Version } from "./history/versions.ts";
import type { EntrySet } from "./model/entry-set.ts";
import { type EntryError, invalid, parseArgument, toEntryError } from "./model/errors.ts";
import { ParsedFilter } from "./model/filter.ts";
import type { QueuedOperation } from "./model/operations.ts";
import { PATHS_OPTION, PathTree } from "./model/references.ts";
import type {
  AnyFilter,
  AppCatalog,
  Authorize,
  CheckedFilter,
  Entry,
  EntryId,
  Handler,
  Resolution,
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
}

const OPTIONS = is.fields({
  store: is.withMethods<EntryStore>("a MemoryEntryStore or a connected RedisEntryStore", "leasedHead"),
  apps: is.optional(is.withMethods<AppCatalog>("an app registry", "get", "listVersions")),
  authorize: is.optional(is.callback<Authorize>()),
  dependencyPaths: PATHS_OPTION,
  onError: is.optional(is.callback<EntryRegistryOptions["onError"]>()),
} satisfies is.FieldsOf<EntryRegistryOptions>);

const OWNER = is.such(is.text, "a string that is not blank", (owner) => owner.trim() !== "");
const LOAD_OPTIONS = is.fields({ owner: OWNER });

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
      reader: new EntryReader([overlay.entries]),
      version: this.#local.version(effective.durable.state.version),
      paths: this.#paths,
      apply: (operations: readonly QueuedOperation[]) =>
        this.#writer.applyOverlay(prepareOverlay(name, overlay, operations, this.#permissions)),
    };
    return new OverlaySnapshot(source, guard, overlay.generation);
  }

  async currentVersion(): Promise<Version> {
    return this.#local.version((await this.#effective(true)).durable.state.version);
  }

  /** All versions of all branches, by ascending id, starting with 0. */
  async versions(): Promise<Version[]> {
    const { newest } = (await this.#effective(true)).durable.tree;
    return Array.from({ length: newest + 1 }, (_, id) => this.#local.version(id));
  }

  async history(): Promise<History> {
    return {
      versions: () => this.versions(),
      getVersion: async (id) => this.#local.version((await this.#effective(true)).durable.tree.idOf(id)),
      snapshotAt: (versionOrId) => this.snapshotAt(versionOrId),
    };
  }

  /** Moves the head to any version, on any branch, and gives that version. None is made or deleted. */
  async applyVersion(versionOrId: Version | number, options: Record<string, never> = {}): Promise<Version> {
    parseArgument(is.NO_OPTIONS, options, "The second argument of applyVersion");
    this.#permissions.require("registry.apply_version");
    return this.#writer.applyVersion(versionOrId);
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
  async load(dir: string, options: { owner: string }): Promise<Version> {
    const owner = parseArgument(LOAD_OPTIONS, options, "The options of load").owner.trim();
    this.#permissions.require("registry.apply");
    // Imported here so that a replica that only reads never loads the YAML parser.
    const { readEntryFiles } = await import("./files/folder.ts");
    return this.#writer.apply({ owner, nodes: await readEntryFiles(dir, this.#paths) });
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
    return read(new EntryReader((await this.#effective(false)).layers, this.#permissions));
  }

  async #ifAllowed(entry: Entry): Promise<Entry> {
    this.#permissions.require("registry.get", entry.id);
    return entry;
  }

  #snapshotOf(state: VersionState, layers: readonly EntrySet[], resolution?: Resolution): Snapshot {
    return new Snapshot({
      reader: new EntryReader(layers, this.#permissions),
      version: this.#local.version(state.version),
      resolution,
      paths: this.#paths,
      apply: (operations) => {
        this.#permissions.require("registry.apply");
        return this.#writer.apply({ base: state, operations });
      },
    });
  }
}
