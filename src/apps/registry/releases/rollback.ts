import { isDeepStrictEqual } from "node:util";
import { quote, RegistryError, refuseAs } from "../../../core/errors.ts";
import { parse } from "../../../core/parse.ts";
import { parseOpts, RELEASE_ID, WRITE_OPTS } from "../../model/arguments.ts";
import { KEPT_RELEASES } from "../../model/limits.ts";
import { hides } from "../../model/policy.ts";
import { ownerKey, writeRefusal, writerKey } from "../../model/scope.ts";
import type { Release, WriteOpts } from "../../types.ts";
import type { Parts } from "../register.ts";
import { Drafting, type Mark, markOf, readEach, type Undo, untilLanded } from "./drafting.ts";

export async function rollback({ store }: Parts, releaseId?: number, given?: WriteOpts): Promise<Release> {
  const id = parse(RELEASE_ID, releaseId, "The release id");
  const opts = parseOpts(WRITE_OPTS, given);
  const { caller, unscoped, policy } = opts;
  // Without an id, even an unscoped call means its own: the newest of all may be any tenant's.
  const [release] = (
    await (id
      ? store.listReleases({ id }, { caller, unscoped })
      : store.listReleases({ limit: 1 }, { caller }))
  ).items;
  if (!release) {
    const problem = id
      ? `There is no release ${id} in this scope. The last ${KEPT_RELEASES} of each owner are kept.`
      : "This owner has made no release.";
    throw new RegistryError("unknown_release", problem);
  }
  const undos = release.record.undo as Undo[];

  return untilLanded(async () => {
    const draft = await Drafting.open(store, release.scope, { ids: undos.map((undo) => undo.id) });

    /** `undefined` if the app is no longer as the release left it, or the way back is gone. */
    async function wayBack({ id, before, after }: Undo) {
      const standing = draft.standings.get(id);
      if (!standing || writeRefusal(writerKey(release?.scope ?? {}), ownerKey(standing.owner)))
        return undefined;
      if (hides(policy, ownerKey(standing.owner), id))
        throw refuseAs("forbidden")(
          "The policy does not allow every app of that release. Nothing was written",
        );
      const marked = async (mark: Mark) => {
        const stored =
          standing.versions.some(({ version }) => version === mark[0]) &&
          (await draft.version(standing, mark[0]));
        return stored && isDeepStrictEqual(markOf(stored), mark) ? stored : undefined;
      };
      if (standing.latest !== after.latest[0] || standing.retired !== after.retired) return undefined;
      const [from, latest] = await Promise.all([marked(after.latest), marked((before ?? after).latest)]);
      return (
        from &&
        latest && {
          from,
          target: {
            owner: standing.owner,
            latest,
            retired: before?.retired ?? true,
            overlay: before?.overlay,
          },
        }
      );
    }

    const moved: string[] = [];
    for await (const [id, way] of readEach(undos, async (undo) => [undo.id, await wayBack(undo)] as const)) {
      if (way) draft.move(way.from, way.target);
      else moved.push(quote(id));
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
        unchanged: undos.length - draft.changes.length,
      }),
      [],
    );
  });
}
