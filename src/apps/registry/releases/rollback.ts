import { isDeepStrictEqual } from "node:util";
import { quote, RegistryError, refuseAs, storageError } from "../../../core/errors.ts";
import { parse } from "../../../core/parse.ts";
import { parseOpts, RELEASE_ID, WRITE_OPTS } from "../../model/arguments.ts";
import { KEPT_RELEASES } from "../../model/limits.ts";
import { hides } from "../../model/policy.ts";
import { ownerKey, writeRefusal, writerKey } from "../../model/scope.ts";
import type { Release, Standing, StoredRelease, WriteOpts } from "../../types.ts";
import type { Parts } from "../register.ts";
import { Drafting, readEach, untilLanded } from "./drafting.ts";
import { type Mark, markOf, settingsBefore, type Undo } from "./move.ts";

export async function rollback({ store }: Parts, releaseId?: number, given?: WriteOpts): Promise<Release> {
  const opts = parseOpts(WRITE_OPTS, given);
  const release = await releaseToUndo(store, parse(RELEASE_ID, releaseId, "The release id"), opts);
  const undos = release.record.undo as Undo[] | undefined;
  if (!undos)
    throw storageError(`The record of release ${release.id} is damaged. Deploy the earlier source instead`);

  return untilLanded(async () => {
    const draft = await Drafting.open(store, release.scope, { ids: undos.map((undo) => undo.id) });

    async function marked(standing: Standing, mark: Mark) {
      const stored =
        standing.versions.some(({ version }) => version === mark[0]) &&
        (await draft.version(standing, mark[0]));
      return stored && isDeepStrictEqual(markOf(stored), mark) ? stored : undefined;
    }

    /** `undefined` if the app is no longer as the release left it, or the way back is gone. */
    async function wayBack(undo: Undo) {
      const standing = draft.standings.get(undo.id);
      if (!standing || writeRefusal(writerKey(release.scope), ownerKey(standing.owner))) return undefined;
      if (hides(opts.policy, ownerKey(standing.owner), undo.id))
        throw refuseAs("forbidden")(
          "The policy does not allow every app of that release. Nothing was written",
        );
      const from = await draft.version(standing, standing.latest);
      const [before, after] = undo.latest ?? [null, markOf(from)];
      const [retired, leftRetired] = undo.retired ?? [standing.retired, standing.retired];
      if (!isDeepStrictEqual(markOf(from), after) || standing.retired !== leftRetired) return undefined;
      const latest = before ? await marked(standing, before) : from;
      return (
        latest && {
          from,
          target: { owner: standing.owner, latest, retired, ...settingsBefore(undo, standing) },
        }
      );
    }

    const moved: string[] = [];
    for await (const [undo, way] of readEach(undos, async (undo) => [undo, await wayBack(undo)] as const)) {
      if (way) draft.move(way.from, way.target);
      else if (undo.latest) moved.push(quote(undo.id));
    }
    if (moved.length > 0) {
      throw new RegistryError(
        "release_conflict",
        `Release ${release.id} cannot be rolled back, because these apps have changed since, or lost the version to go back to: ${moved.join(", ")}. Nothing was written. Roll back the later releases first, or deploy the earlier source.`,
      );
    }
    return draft.commit(
      draft.describe({
        ...opts,
        source: `rollback:${release.id}`,
        unchanged: release.record.changes.length - draft.changes.length,
      }),
      [],
    );
  });
}

/** Without an id, an unscoped call means its own or an unscoped one: the newest of all may be any tenant's. */
async function releaseToUndo(
  store: Parts["store"],
  id: number | undefined,
  { caller, unscoped }: WriteOpts,
): Promise<StoredRelease> {
  const scopes = id || !unscoped ? [{ caller, unscoped }] : [{ caller }, { unscoped }];
  const pages = await Promise.all(
    scopes.map((scope) => store.listReleases(id ? { id } : { limit: 1, own: true }, scope)),
  );
  const [newest] = pages.flatMap(({ items }) => items).sort((a, b) => b.id - a.id);
  if (newest) return newest;
  throw new RegistryError(
    "unknown_release",
    id
      ? `There is no release ${id} in this scope. The last ${KEPT_RELEASES} of each owner are kept.`
      : "This owner has made no release.",
  );
}
