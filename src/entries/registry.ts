import {
  callback,
  type FieldsOf,
  fields,
  NO_OPTIONS,
  optional,
  such,
  text,
  withMethods,
} from "../core/schema.ts";
import type { Request } from "./changeset.ts";
import type { EntrySet } from "./entry-set.ts";
import { type EntryError, parseArgument, toEntryError } from "./errors.ts";
import { Search } from "./filter.ts";
import { HandlerCalls } from "./handler-calls.ts";
import { newSubscription } from "./handlers.ts";
import { Mirror } from "./mirror.ts";
import { planOverlay } from "./overlay-rules.ts";
import { Permissions } from "./permissions.ts";
import { OverlaySnapshot, Reader, Snapshot } from "./snapshot.ts";
import type { State } from "./state.ts";
import type { EntryStore } from "./store.ts";
import type { AppCatalog, Authorize, Entry, EntryId, Filter, Handler, Resolution } from "./types.ts";
import type { Version } from "./versions.ts";
import type { View } from "./view.ts";
import { Writer } from "./writer.ts";

export interface EntryRegistryOptions {
  store: EntryStore;
  /** The app registry that `ns.dependency` entries resolve against. */
  apps?: AppCatalog | undefined;
  authorize?: Authorize | undefined;
  /** Gets the failures that no call can throw, such as an observer's. Default: a process warning. */
  onError?: ((error: EntryError) => void) | undefined;
}

export interface History {
  versions(): Promise<Version[]>;
  getVersion(id: number): Promise<Version>;
  snapshotAt(versionOrId: Version | number): Promise<Snapshot>;
}

const OPTIONS = fields({
  store: withMethods<EntryStore>("a MemoryEntryStore or a connected RedisEntryStore", "leasedHead"),
  apps: optional(withMethods<AppCatalog>("an app registry", "get", "listVersions")),
  authorize: optional(callback<Authorize>()),
  onError: optional(callback<EntryRegistryOptions["onError"]>()),
} satisfies FieldsOf<EntryRegistryOptions>);

const OWNER = such(text, "a string that is not blank", (owner) => owner.trim() !== "");
const LOAD_OPTIONS = fields({ owner: OWNER });

export function createEntryRegistry(options: EntryRegistryOptions): EntryRegistry {
  return new EntryRegistry(parseArgument(OPTIONS, options, "The argument of createEntryRegistry"));
}

export class EntryRegistry {
  readonly #mirror: Mirror;
  readonly #writer: Writer;
  readonly #permissions: Permissions;
  readonly #isOpenToAll: boolean;
  readonly #canResolve: boolean;
  readonly #calls = new HandlerCalls();

  constructor({ store, apps, authorize, onError = warn }: EntryRegistryOptions) {
    const report = (error: unknown) => {
      try {
        onError(toEntryError(error));
      } catch (failure) {
        warn(toEntryError(failure, "onError failed"));
      }
    };
    this.#permissions = new Permissions(authorize);
    this.#isOpenToAll = authorize === undefined;
    this.#canResolve = apps !== undefined;
    this.#mirror = new Mirror(store, { onChange: () => this.#writer.notifyHandlers(), onError: report });
    this.#writer = new Writer({ store, mirror: this.#mirror, calls: this.#calls, apps, report });
  }

  /** Rejects with NOT_FOUND if there is no such entry. */
  get(id: string | EntryId): Promise<Entry> {
    // Not async, and with no more than this on the warm path: it is the registry's hottest call.
    const entry = this.#calls.viewOfCaller() ? undefined : this.#mirror.leasedEntry(id as string);
    if (entry === undefined) return this.#read((reader) => reader.get(id));
    return this.#isOpenToAll ? Promise.resolve(entry) : this.#ifAllowed(entry);
  }

  async find(filter: Filter): Promise<Entry[]> {
    const search = new Search(filter);
    return this.#read((reader) => reader.find(search));
  }

  /** The effective state, its version and its resolution, captured together. */
  async snapshot(): Promise<Snapshot> {
    const { durable, layers } = await this.#view(true);
    return this.#snapshotOf(durable.state, layers, durable.state.resolution);
  }

  /** That version's durable entries, with no overlay entries and no resolution. */
  async snapshotAt(versionOrId: Version | number): Promise<Snapshot> {
    const view = await this.#view(true);
    const state = await this.#mirror.stateAt(view, view.durable.tree.idOf(versionOrId));
    return this.#snapshotOf(state, [state.entries]);
  }

  /** One owner's process-local entries. Its changesets write the overlay and make no version. */
  async overlay(owner: string): Promise<OverlaySnapshot> {
    const name = parseArgument(OWNER, owner, "The owner").trim();
    const guard = () => this.#permissions.require("registry.overlay.get", name);
    guard();
    const view = await this.#view(true);
    const overlay = view.overlay(name);
    const source = {
      reader: new Reader([overlay.entries]),
      version: this.#mirror.version(view.durable.state.version),
      apply: (requests: readonly Request[]) =>
        this.#writer.applyOverlay(planOverlay(name, overlay, requests, this.#permissions)),
    };
    return new OverlaySnapshot(source, guard, overlay.generation);
  }

  async currentVersion(): Promise<Version> {
    return this.#mirror.version((await this.#view(true)).durable.state.version);
  }

  /** All versions of all branches, by ascending id, starting with 0. */
  async versions(): Promise<Version[]> {
    const { newest } = (await this.#view(true)).durable.tree;
    return Array.from({ length: newest + 1 }, (_, id) => this.#mirror.version(id));
  }

  async history(): Promise<History> {
    return {
      versions: () => this.versions(),
      getVersion: async (id) => this.#mirror.version((await this.#view(true)).durable.tree.idOf(id)),
      snapshotAt: (versionOrId) => this.snapshotAt(versionOrId),
    };
  }

  /** Moves the head to any version, on any branch, and gives that version. None is made or deleted. */
  async applyVersion(versionOrId: Version | number, options: Record<string, never> = {}): Promise<Version> {
    parseArgument(NO_OPTIONS, options, "The second argument of applyVersion");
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
    const { readEntryFiles, requestsToMatch } = await import("./load.ts");
    const rows = await readEntryFiles(dir);
    return this.#writer.applyToHead((head) => requestsToMatch(head, rows, owner, this.#canResolve));
  }

  /** A handler gets every entry of its kinds, whatever `registry.get` allows, so it has a permission of its own. */
  #subscribe(pattern: string, handler: Handler, canReject: boolean): Promise<() => void> {
    const subscription = newSubscription(pattern, handler, canReject);
    this.#permissions.require("registry.listen", pattern);
    return this.#writer.subscribe(subscription);
  }

  #view(fresh: boolean): View | Promise<View> {
    return this.#calls.viewOfCaller() ?? this.#mirror.sync(fresh);
  }

  async #read<T>(read: (reader: Reader) => T): Promise<T> {
    return read(new Reader((await this.#view(false)).layers, this.#permissions));
  }

  async #ifAllowed(entry: Entry): Promise<Entry> {
    this.#permissions.require("registry.get", entry.id);
    return entry;
  }

  #snapshotOf(state: State, layers: readonly EntrySet[], resolution?: Resolution): Snapshot {
    return new Snapshot({
      reader: new Reader(layers, this.#permissions),
      version: this.#mirror.version(state.version),
      resolution,
      apply: (requests) => {
        this.#permissions.require("registry.apply");
        return this.#writer.apply(state, requests);
      },
    });
  }
}

function warn(error: EntryError): void {
  process.emitWarning(error);
}
