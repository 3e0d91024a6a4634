import { quote, RegistryError } from "../../core/errors.ts";
import type { Row } from "../model/row.ts";
import { isVersion } from "../model/semver.ts";
import { canSee, type Viewer } from "../model/viewer.ts";
import { pageOf, pageOfRows } from "../query/paging.ts";
import type { Query } from "../query/query.ts";
import type { AppVersion, Page, RegisteredApp, VersionRef } from "../types.ts";
import type { RowSource } from "./backend.ts";
import { pickVersion } from "./picks.ts";

/** A read is redone this often to take in changes that arrived meanwhile; then it stands as of its last try. */
const REDOS_FOR_NEWER_STATE = 2;
const MAX_ATTEMPTS = 20;

/** The reads that have to wait: for a sync, for rows or for bodies. */
export class ColdReader {
  readonly #source: RowSource;

  constructor(source: RowSource) {
    this.#source = source;
  }

  async app(id: string, viewer: Viewer): Promise<RegisteredApp | undefined> {
    await this.#source.catchUp(viewer.fresh);
    const warm = this.#source.warm()?.answer(id, viewer);
    if (warm) return await warm;
    const row = await this.#visibleRow(id, viewer, true);
    if (!row || row.app) return row && this.#appOf(row);
    const { items } = await this.#apps(async (again) => {
      const current = again ? await this.#visibleRow(id, viewer, true) : row;
      return pageOf(current ? [current] : [], undefined);
    });
    return items[0];
  }

  async page(query: Query): Promise<Page<RegisteredApp>> {
    await this.#source.catchUp(query.viewer.fresh);
    return this.#apps(async () => pageOfRows(query, await this.#source.select(query)));
  }

  /** `undefined` for an unknown app, `null` if no version matches. */
  async locate(
    id: string,
    wanted: string | undefined,
    viewer: Viewer,
  ): Promise<VersionRef | null | undefined> {
    await this.#source.catchUp(viewer.fresh);
    return this.#pick(id, wanted, viewer);
  }

  async version(id: string, wanted: string, viewer: Viewer): Promise<AppVersion | undefined> {
    await this.#source.catchUp(viewer.fresh);
    const [, bodies] = await this.#withBodies(async () => {
      const ref = await this.#pick(id, wanted, viewer);
      return { items: ref ? [ref] : [] };
    });
    return bodies[0];
  }

  async versions(id: string, viewer: Viewer): Promise<AppVersion[]> {
    await this.#source.catchUp(viewer.fresh);
    const [, bodies] = await this.#withBodies(async () => {
      const row = await this.#source.rowWithVersions(id, viewer);
      return { items: [...(row?.versions?.highestFirst ?? [])] };
    });
    return bodies;
  }

  async #visibleRow(id: string, viewer: Viewer, forBody: boolean): Promise<Row | undefined> {
    const row = await this.#source.row(id, forBody);
    return row && canSee(viewer, row) ? row : undefined;
  }

  async #pick(
    id: string,
    wanted: string | undefined,
    viewer: Viewer,
  ): Promise<VersionRef | null | undefined> {
    if (wanted === undefined) return (await this.#visibleRow(id, viewer, false))?.latest;
    const row = await this.#source.rowWithVersions(id, viewer, isVersion(wanted) ? wanted : undefined);
    return row && pickVersion(row, wanted);
  }

  /** The shared result where the row is still current, so that equal reads give the same object. */
  #appOf(row: Row, body?: AppVersion): RegisteredApp {
    const catalog = this.#source.warm();
    const shared = catalog?.index.table.get(row.id) === row ? catalog.appOf(row) : row.app;
    return shared ?? row.withBody(body as AppVersion);
  }

  async #apps(select: (again: boolean) => Promise<Page<Row>>): Promise<Page<RegisteredApp>> {
    const [{ items, nextCursor }, bodies] = await this.#withBodies(select);
    return pageOf(
      items.map((row, index) => this.#appOf(row, bodies[index])),
      nextCursor,
    );
  }

  /** A body that is gone means that the selection is out of date: it is made again, never cut short. */
  async #withBodies<Ref extends VersionRef>(
    select: (again: boolean) => Promise<Page<Ref>>,
  ): Promise<[Page<Ref>, AppVersion[]]> {
    const source = this.#source;
    const fetched = new Map<string, AppVersion | undefined>();
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const selected = await select(attempt > 0);
      const { revision } = source;
      const missing = selected.items.filter(({ writeId }) => !fetched.get(writeId));
      const bodies = missing.length > 0 ? await source.bodies(missing) : [];
      for (const [index, ref] of missing.entries()) {
        if (!bodies[index] && fetched.has(ref.writeId)) throw lostBody(ref);
        fetched.set(ref.writeId, bodies[index]);
      }
      if (bodies.includes(undefined)) await source.catchUp(true);
      else if (source.revision === revision || attempt >= REDOS_FOR_NEWER_STATE) {
        return [selected, selected.items.map(({ writeId }) => fetched.get(writeId) as AppVersion)];
      }
    }
    throw new RegistryError("unavailable", "The versions being read kept being removed. Try again.");
  }
}

export function lostBody({ id, version }: VersionRef): RegistryError {
  return new RegistryError(
    "storage_error",
    `The stored data of ${quote(id)} ${version} is missing. Run "hotshelf verify", and register the version again.`,
  );
}
