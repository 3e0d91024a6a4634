// The elements of a page. Each shows its app as its summary has it, so a page stands as of one moment.
import { isDeepStrictEqual } from "node:util";
import { DamagedApp } from "../apps/model/errors.ts";
import { VISIBILITIES } from "../apps/model/lifecycle.ts";
import { withoutDamaged } from "../apps/model/without-damaged.ts";
import { paced } from "../core/pacer.ts";
import type { AppSummary, AppVersion, ListQuery, ReadOpts, RegisteredApp, Registry } from "../index.ts";
import { type Encoded, encodeItem } from "./encoded.ts";
import { inlineIcons } from "./icons.ts";
import { appSummary, hidesPath, withoutPath } from "./shapes.ts";

export interface PageRequest {
  request: Request;
  query: ListQuery;
  opts: ReadOpts;
  compact: boolean;
  /** By the summary that they stand for, which lasts as long as the app is unchanged, body or no body. */
  known: WeakMap<AppSummary, Encoded>;
}

/** By id, without the apps that have been removed since their summaries were read. */
export async function makeItems(registry: Registry, page: PageRequest, summaries: AppSummary[]) {
  const { query, opts, compact, known } = page;

  /** Only a client that names a damaged app gets its error. */
  function unlessDamaged(error: unknown): undefined {
    if (query.ids || !(error instanceof DamagedApp)) throw error;
    return undefined;
  }

  /** A release deletes nothing, so the version that it has replaced is still there. */
  async function versionOf(summary: AppSummary, app: RegisteredApp): Promise<AppVersion | undefined> {
    // By now the id may be another owner's.
    if (app.registeredAt !== summary.registeredAt || !isDeepStrictEqual(app.owner, summary.owner))
      return undefined;
    if (app.latest.version === summary.version) return app.latest;
    return registry.getVersion(app.id, summary.version, opts).catch(unlessDamaged);
  }

  async function makeItem(app: RegisteredApp): Promise<[string, Encoded | undefined]> {
    const summary = summaries.find(({ id }) => id === app.id) as AppSummary;
    const version = await versionOf(summary, app);
    if (!version) return [app.id, undefined];
    const { icons, isDamaged } = compact ? {} : await inlineIcons(registry, version, opts);
    const shape = appSummary(summary, version, icons);
    const item = await paced(() => encodeItem(hidesPath(opts, app) ? withoutPath(shape) : shape));
    // A repair leaves the summary as it is, and a host's own store may change an object that it has handed out.
    if (!isDamaged && app.updatedAt === summary.updatedAt && Object.isFrozen(summary))
      known.set(summary, item);
    return [app.id, item];
  }

  const list = (ids: readonly string[]) => registry.list({ ids, visibility: VISIBILITIES }, opts);
  const wanted = summaries.map(({ id }) => id);
  const { items: apps } = await (query.ids ? list(wanted) : withoutDamaged(wanted, list));
  return new Map(await Promise.all(apps.map(makeItem)));
}
