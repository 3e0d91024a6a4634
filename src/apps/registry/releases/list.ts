import { parse } from "../../../core/parse.ts";
import { OWN_OPTS, parseOpts, RELEASES_QUERY } from "../../model/arguments.ts";
import { hides } from "../../model/policy.ts";
import { GLOBAL_KEY, ownerKey } from "../../model/scope.ts";
import type { Page, PageQuery, Release, ScopeOpts } from "../../types.ts";
import type { Parts } from "../register.ts";

export async function listReleases(
  { store }: Parts,
  query: PageQuery = {},
  opts?: ScopeOpts,
): Promise<Page<Release>> {
  const { policy, ...caller } = parseOpts(OWN_OPTS, opts);
  const page = await store.listReleases(parse(RELEASES_QUERY, query, "The query"), caller);
  const items = page.items.map(({ id, at, scope, record: { undo: _private, ...told } }) => {
    const key = ownerKey(scope.caller);
    const changes = told.changes.filter((change) => !hides(policy, key, change.id));
    // A failed entry has no id by which to tell whether the policy hides it.
    const failed = policy && key === GLOBAL_KEY ? [] : told.failed;
    return {
      id,
      at,
      ...told,
      changes,
      failed,
      ...(key !== GLOBAL_KEY && { owner: scope.caller }),
      ...(scope.unscoped && { unscoped: true as const }),
    };
  });
  return { ...page, items };
}
