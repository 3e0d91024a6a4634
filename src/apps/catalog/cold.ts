import { RegistryError } from "../../core/errors.ts";
import { DamagedApp } from "../model/errors.ts";
import { appOf, type Row, summaryOf, versionSummaryOf } from "../model/row.ts";
import { canSee, type Viewer } from "../model/viewer.ts";
import { positionOf } from "../query/order.ts";
import type { Tally } from "../query/tally.ts";
import type { AppVersion, RegisteredApp, VersionRef, VersionSummary } from "../types.ts";
import { type Attempt, MISS } from "./attempt.ts";
import type { Backend } from "./backend.ts";
import { LocalCatalog } from "./local.ts";
import type { Read } from "./reads.ts";
import { type Found, refuseDamaged, type Tier } from "./tier.ts";
import { VersionList } from "./version-list.ts";

const MAX_ATTEMPTS = 20;
/** A read starts over this often for apps that change while it waits. Then it stands as of its last try. */
const REDOS_FOR_NEWER_ROWS = 2;

/** The one way of every read that has to wait: for a sync, then for rows, then for bodies. */
export async function readCold<Target, Result>(
  backend: Backend,
  read: Read<Target, Result>,
  viewer: Viewer,
  target: Target,
): Promise<Result> {
  const gone = new Set<string>();
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const finder = await backend.catchUp(viewer.fresh || attempt > 0);
    // The local catalog goes first each time, so that equal reads share one result.
    const local = finder instanceof LocalCatalog ? finder : undefined;
    let result = local ? read.answer(local, viewer, target) : MISS;
    if (result !== MISS) return result;

    const releasedAtUs = backend.releasedAtUs?.();
    const found = await read.fetch(target, finder, backend);
    // Rows that came from Redis in several replies may lie on both sides of a release.
    if (!local && releasedAtUs !== backend.releasedAtUs?.()) continue;
    const excerpt = new Excerpt(found);
    result = read.answer(excerpt, viewer, target);
    if (result !== MISS) return result;

    const absent = await excerpt.fetchLackingBodies(backend);
    if (local) result = read.answer(local, viewer, target);
    const startsOver = attempt < REDOS_FOR_NEWER_ROWS && local?.hasReplaced(found.rows);
    if (result === MISS && !startsOver) result = read.answer(excerpt, viewer, target);
    if (result !== MISS) return result;

    // A body that is gone means that the rows are out of date. They are read again, never cut short.
    const lost = absent.filter(({ writeId }) => gone.has(writeId));
    for (const { writeId } of absent) gone.add(writeId);
    const [damage] = lost.map((ref) => lostBody(backend, ref));
    if (damage && !read.omitsDamaged?.(target)) throw damage;
    if (!damage || lost.length < absent.length) continue;
    excerpt.omitsLacking = true;
    return read.answer(excerpt, viewer, target) as Result;
  }
  throw new RegistryError("unavailable", "The apps being read kept changing. Try again.");
}

export function lostBody(backend: Backend, { id, version }: Omit<VersionRef, "writeId">): DamagedApp {
  const damage = new DamagedApp(id, version);
  backend.report?.(damage);
  return damage;
}

/** What has been fetched for one read. It holds that read's bodies even if no cache has room for them. */
class Excerpt implements Tier<Row> {
  omitsLacking = false;
  /** The versions whose bodies the read has asked for in vain. */
  readonly #lacking: VersionRef[] = [];
  readonly #found: Found;
  readonly #bodies = new Map<string, AppVersion | undefined>();

  constructor(found: Found) {
    this.#found = found;
    if (found.latest) this.#bodies.set((found.rows[0] as Row).writeId, found.latest);
  }

  /** Gives the versions that turn out to have no body. */
  async fetchLackingBodies(backend: Backend): Promise<VersionRef[]> {
    const refs = this.#lacking.splice(0);
    const bodies = await backend.bodies(refs);
    for (const [index, { writeId }] of refs.entries()) this.#bodies.set(writeId, bodies[index]);
    return refs.filter((_, index) => !bodies[index]);
  }

  find(_id: string, viewer: Viewer): Row | undefined {
    refuseDamaged(viewer, this.#found.damaged?.[0]);
    return this.#found.rows.find((row) => canSee(viewer, row));
  }

  select(): Row[] {
    return [...this.#found.rows];
  }

  count(): Tally {
    return this.#found.tally as Tally;
  }

  readonly position = positionOf;
  readonly summary = summaryOf;

  apps(all: Row[]): Attempt<RegisteredApp[]> {
    const rows = this.omitsLacking ? all.filter((row) => this.body(row)) : all;
    const bodies = rows.map((row) => this.body(row));
    return bodies.includes(undefined)
      ? MISS
      : rows.map((row, index) => appOf(row, bodies[index] as AppVersion));
  }

  versions(row: Row): VersionList {
    return this.#found.versions ?? new VersionList(row);
  }

  body(ref: VersionRef): AppVersion | undefined {
    const body = this.#bodies.get(ref.writeId);
    if (!body) this.#lacking.push(ref);
    return body;
  }

  versionSummary(ref: VersionRef): VersionSummary | undefined {
    const known = this.#found.versionSummaries?.get(ref.writeId) ?? this.body(ref);
    return known && versionSummaryOf(known);
  }
}
