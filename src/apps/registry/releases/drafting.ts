// What deploys, rollbacks and imports share: a release is drafted against the apps as they stand, and lands if they still do.
import { RegistryError } from "../../../core/errors.ts";
import { slices } from "../../../core/slices.ts";
import { attributionIn } from "../../model/arguments.ts";
import { comparePrecedence } from "../../model/semver.ts";
import type {
  AppVersion,
  Attribution,
  DataStore,
  FailedEntry,
  LifecycleOverlay,
  Release,
  ReleaseChange,
  ReleaseDraft,
  ReleaseStep,
  ScopeOpts,
  Standing,
  StandingsQuery,
} from "../../types.ts";
import { risksBetween } from "./risks.ts";

const MAX_ATTEMPTS = 5;
const APPS_AT_ONCE = 32;
/** Of a stored release. A longer one is kept without its risks and failed entries. */
const MAX_RECORD_LENGTH = 2 ** 21;
export const CURRENT = { unscoped: true, fresh: true };

/** A version's number, and what tells it from a later one of that number. */
export type Mark = [version: string, registeredAt: string];

type Numbering = Pick<AppVersion, "id" | "version" | "registeredAt">;

/** How a release found an app, and how it left it. */
export interface Undo {
  id: string;
  before?: { latest: Mark; retired: boolean; overlay?: LifecycleOverlay };
  after: { latest: Mark; retired: boolean };
}

/** What an app is to be. Whatever it leaves out stays. */
export interface Target extends Pick<ReleaseStep, "owner" | "retired" | "adoption" | "withdraw" | "overlay"> {
  /** With its description, the move's risks are found. */
  latest: AppVersion | Numbering;
  /** Whether versions are stored with it. */
  adds?: boolean;
}

/** Thrown where a read shows that an app has changed since its standing was read. */
export class Overtaken extends Error {}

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
    const ref = versions.find((each) => each.version === version);
    const found = ref && (await this.#store.getVersion(id, version, CURRENT));
    if (!found) throw new Overtaken();
    return found;
  }

  /** Adds the step that takes an app to `target`, if it is not there. `from` is its latest version now. */
  move(from: AppVersion | undefined, target: Target): void {
    const { latest, owner, retired, adds, overlay } = target;
    const { id, version: to } = latest;
    const standing = this.standings.get(id);
    const adoption = target.adoption ?? standing?.adoption;
    const withdraw = [
      ...(target.withdraw ?? []),
      ...(standing && isBackwards(standing, to) ? [standing.latest] : []),
    ];
    const step = { id, owner, latest: to, retired, adoption, withdraw, overlay };
    this.stamps.set(id, standing?.stamp);
    if (
      standing?.latest === to &&
      standing.retired === retired &&
      !adds &&
      !overlay &&
      withdraw.length === 0
    ) {
      if (adoption?.pack !== standing.adoption?.pack || adoption?.path !== standing.adoption?.path)
        this.steps.push(step);
      return;
    }
    const type =
      !standing || (standing.retired && !retired)
        ? "added"
        : retired && !standing.retired
          ? "retired"
          : "updated";
    this.steps.push({ ...step, type });
    this.changes.push({
      id,
      type,
      ...(type !== "added" && { from: standing?.latest }),
      ...(type !== "retired" && { to }),
      risks:
        from && from.version !== to && !retired && "manifest" in latest ? risksBetween(from, latest) : [],
    });
    const before = standing &&
      from && { latest: markOf(from), retired: standing.retired, overlay: overlay && standing.overlay };
    this.#undo.push({ id, before, after: { latest: markOf(latest), retired } });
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

export function markOf({ version, registeredAt }: Numbering): Mark {
  return [version, registeredAt];
}

/** Downwards, or to an earlier revision. A version that is not stored yet counts as the last. */
function isBackwards({ latest, versions }: Standing, to: string): boolean {
  const indexOf = (wanted: string) => versions.findIndex(({ version }) => version === wanted);
  return (comparePrecedence(to, latest) || indexOf(latest) - indexOf(to)) < 0;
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
