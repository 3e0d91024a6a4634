// What deploys, rollbacks and imports share: a release is drafted against the apps as they stand, and lands if they still do.
import { RegistryError } from "../../../core/errors.ts";
import { slices } from "../../../core/slices.ts";
import { attributionIn } from "../../model/arguments.ts";
import type {
  AppVersion,
  Attribution,
  DataStore,
  FailedEntry,
  Release,
  ReleaseChange,
  ReleaseDraft,
  ReleaseStep,
  ScopeOpts,
  Standing,
  StandingsQuery,
} from "../../types.ts";
import { moveOf, type Target, type Undo } from "./move.ts";

const MAX_ATTEMPTS = 5;
const APPS_AT_ONCE = 32;
/** Of a stored release. A longer one is kept without its risks and failed entries. */
const MAX_RECORD_LENGTH = 2 ** 22;
export const CURRENT = { unscoped: true, fresh: true };

/** Thrown where a read shows that an app has changed since its standing was read. */
class Overtaken extends Error {}

export class Drafting {
  readonly changes: ReleaseChange[] = [];
  readonly steps: ReleaseStep[] = [];
  readonly stamps = new Map<string, string | undefined>();
  readonly standings: ReadonlyMap<string, Standing>;
  readonly #undo: Undo[] = [];
  readonly #store: Required<DataStore>;
  readonly #scope: ScopeOpts;
  readonly #after: number | undefined;

  /** Reads the scope's newest release first, so that any that lands after this reading is noticed. */
  static async open(store: Required<DataStore>, scope: ScopeOpts, query: StandingsQuery): Promise<Drafting> {
    const { items } = await store.listReleases({ limit: 1, own: true }, scope);
    return new Drafting(store, scope, items[0]?.id, await store.readStandings(query));
  }

  private constructor(
    store: Required<DataStore>,
    scope: ScopeOpts,
    after: number | undefined,
    standings: Standing[],
  ) {
    this.#store = store;
    this.#scope = scope;
    this.#after = after;
    this.standings = new Map(standings.map((standing) => [standing.id, standing]));
  }

  async version({ id, versions }: Standing, version: string): Promise<AppVersion> {
    const isListed = versions.some((each) => each.version === version);
    const found = isListed && (await this.#store.getVersion(id, version, CURRENT));
    if (!found) throw new Overtaken();
    return found;
  }

  /** Adds the step that takes an app to `target`, if it is not there. `from` is its latest version now. */
  move(from: AppVersion | undefined, target: Target): void {
    const standing = this.standings.get(target.latest.id);
    this.stamps.set(target.latest.id, standing?.stamp);
    const move = moveOf(standing, from, target);
    if (!move) return;
    this.steps.push(move.step);
    this.#undo.push(move.undo);
    if (move.change) this.changes.push(move.change);
  }

  /** The release as it would be, without a number. */
  describe(about: Attribution & { source: string; unchanged: number; failed?: FailedEntry[] }): Release {
    const { source, unchanged, failed = [] } = about;
    return {
      at: new Date().toISOString(),
      source,
      changes: this.changes,
      unchanged,
      failed,
      ...attributionIn(about),
    };
  }

  async commit(release: Release, contents: ReleaseDraft["contents"]): Promise<Release> {
    if (this.steps.length === 0) return release;
    const { at: _drafted, ...told } = release;
    const record = { ...told, undo: this.#undo };
    if (JSON.stringify(record).length > MAX_RECORD_LENGTH)
      Object.assign(record, {
        changes: this.changes.map((change) => ({ ...change, risks: [] })),
        failed: [],
      });
    const landed = await this.#store.commitRelease({
      scope: this.#scope,
      after: this.#after,
      stamps: this.stamps,
      steps: this.steps,
      contents,
      record: this.changes.length > 0 ? record : undefined,
      ...attributionIn(release),
    });
    if (!landed) throw new Overtaken();
    return { ...landed, ...told };
  }
}

/** Drafts anew each time that another write has come between the reading and the release. */
export async function untilLanded<Result>(attempt: () => Promise<Result>): Promise<Result> {
  for (let attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Overtaken)) throw error;
    }
  }
  throw new RegistryError(
    "release_conflict",
    "Other writes kept changing these apps. Nothing was written. Try again.",
    { retryable: true },
  );
}

/** Reads for several items at once, and gives the results in their order. */
export async function* readEach<Item, Result>(
  items: Iterable<Item>,
  read: (item: Item) => Promise<Result>,
): AsyncGenerator<Result> {
  for (const slice of slices(items, APPS_AT_ONCE)) yield* await Promise.all(slice.map(read));
}
