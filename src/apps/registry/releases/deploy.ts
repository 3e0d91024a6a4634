import { ascending } from "../../../core/compare.ts";
import { quote, RegistryError, type RegistryErrorCode } from "../../../core/errors.ts";
import { sha256OfJson } from "../../../core/hash.ts";
import { DEPLOY_OPTS, PLAN_OPTS, parseOpts } from "../../model/arguments.ts";
import { DamagedApp, refused } from "../../model/errors.ts";
import { MAX_RELEASE_SIZE } from "../../model/limits.ts";
import { hides } from "../../model/policy.ts";
import { ownerKey, ownerOfKey } from "../../model/scope.ts";
import { comparePrecedence, nextRevision } from "../../model/semver.ts";
import type {
  AppVersion,
  DeployOpts,
  FailedEntry,
  Plan,
  PlanOpts,
  Release,
  Standing,
  VersionContent,
} from "../../types.ts";
import { contentDigest, renumbered } from "../content.ts";
import { failedEntry } from "../pack.ts";
import type { Parts } from "../register.ts";
import { Drafting, readEach, untilLanded } from "./drafting.ts";
import { type SourceApp, type SourceApps, withSourceApps } from "./source.ts";

export async function plan(parts: Parts, ref: string, given?: PlanOpts): Promise<Plan> {
  const opts = parseOpts(PLAN_OPTS, given);
  await checkStore(parts, opts);
  return withSourceApps(parts, ref, opts, (source) =>
    untilLanded(async () => (await draftDeploy(parts, source, opts)).plan),
  );
}

export async function deploy(parts: Parts, ref: string, given?: DeployOpts): Promise<Release> {
  const opts = parseOpts(DEPLOY_OPTS, given);
  await checkStore(parts, opts);
  const { expect, confirm } = opts;
  let confirmed: string | undefined;
  return withSourceApps(parts, ref, opts, (source) =>
    untilLanded(async () => {
      const { draft, plan, contents } = await draftDeploy(parts, source, opts);
      refuseFailures(plan.failed);
      if (expect !== undefined && expect !== plan.digest) {
        throw new RegistryError(
          "release_conflict",
          "The plan is out of date: the source or its apps have changed since. Nothing was written. Plan again.",
        );
      }
      if (confirm && plan.changes.length > 0 && plan.digest !== confirmed) {
        if ((await confirm(structuredClone(plan))) !== true)
          throw new RegistryError("declined", "The plan was declined. Nothing was written.");
        confirmed = plan.digest;
      }
      opts.signal?.throwIfAborted();
      const drafted = draft.describe({ ...opts, ...plan, source: source.ref });
      const release = await draft.commit(drafted, untilAborted(contents, opts.signal));
      return plan.warnings ? { ...release, warnings: plan.warnings } : release;
    }),
  );
}

/** A store without releases, or an outage, shows before the source is read and not after. */
async function checkStore({ store }: Parts, { owner, signal }: PlanOpts): Promise<void> {
  signal?.throwIfAborted();
  await store.listReleases({ id: Number.MAX_SAFE_INTEGER - 1 }, { caller: owner });
}

function* untilAborted<Item>(items: Item[], signal: AbortSignal | undefined): Generator<Item> {
  for (const item of items) {
    yield item;
    signal?.throwIfAborted();
  }
}

/** A damaged app costs only its own entry, which fails. One that the pack no longer lists stays as it is. */
async function draftDeploy(
  parts: Parts,
  source: SourceApps,
  opts: PlanOpts,
): ReturnType<typeof draftSoundApps> {
  try {
    return await draftSoundApps(parts, source, opts);
  } catch (error) {
    if (!(error instanceof DamagedApp) || source.pack === undefined || source.failedIds.has(error.id))
      throw error;
    const entry = source.apps.get(error.id)?.entry;
    if (entry) source.failed.push(failedEntry(entry, error));
    source.apps.delete(error.id);
    source.failedIds.add(error.id);
    return draftDeploy(parts, source, opts);
  }
}

async function draftSoundApps({ store }: Parts, source: SourceApps, opts: PlanOpts) {
  const { apps, pack } = source;
  const scope = ownerKey(opts.owner);
  const owner = ownerOfKey(scope);
  const retires = pack !== undefined && !opts.paths;
  const draft = await Drafting.open(
    store,
    { caller: owner },
    { ids: [...apps.keys()], ...(retires && { scope: { caller: owner }, pack }) },
  );
  const failed = [...source.failed];
  const own: SourceApp[] = [];
  for (const [id, app] of apps) {
    if (ownerKey(draft.standings.get(id)?.owner ?? owner) === scope) own.push(app);
    else if (app.entry) failed.push(failedEntry(app.entry, refused("id_taken", id)));
    else throw refused("id_taken", id);
  }

  /** The stored version that holds this content, or else the content under a number that is free. */
  async function place({ content, entry }: SourceApp) {
    const found = content.version;
    const standing = draft.standings.get(found.id);
    const from = standing && (await draft.version(standing, standing.latest));
    let stored = from && holds(from, found) ? from : undefined;
    if (standing && !stored) {
      // A revision has the source's precedence, and what a refresh stored has a higher one.
      const others = standing.versions.filter(
        ({ version }) => comparePrecedence(version, found.version) >= 0,
      );
      for await (const other of readEach(others, ({ version }) => draft.version(standing, version)))
        if (holds(other, found)) stored ??= other;
    }
    return {
      from,
      entry,
      stored,
      content: stored ? content : { ...content, version: renumbered(found, freeNumber(found, standing)) },
    };
  }

  const contents: VersionContent[] = [];
  for await (const { from, entry, stored, content } of readEach(own, place)) {
    const adoption = entry && pack ? { pack, path: entry.path } : undefined;
    draft.move(from, { owner, latest: stored ?? content.version, retired: false, adds: !stored, adoption });
    if (!stored) contents.push(content);
  }
  const unchanged = own.length - draft.changes.length;

  const failedPaths = new Set(failed.map(({ path }) => path));
  const isUnlisted = ({ id, retired, adoption }: Standing) =>
    !apps.has(id) &&
    !retired &&
    !failedPaths.has(adoption?.path as string) &&
    !source.failedIds.has(id) &&
    !hides(opts.policy, scope, id);
  const unlisted = [...draft.standings.values()].filter(isUnlisted).sort((a, b) => ascending(a.id, b.id));
  for await (const latest of readEach(unlisted, (standing) => draft.version(standing, standing.latest)))
    draft.move(latest, { owner, latest, retired: true });
  if (draft.steps.length > MAX_RELEASE_SIZE) {
    throw new RegistryError(
      "too_large",
      `One release changes or adopts up to ${MAX_RELEASE_SIZE} apps, and this one has ${draft.steps.length}. Nothing was written. Deploy it in parts, with paths.`,
    );
  }

  const digest = sha256OfJson({
    scope,
    pack,
    apps: own.map(({ content }) => contentDigest(content.version)),
    stamps: [...draft.stamps],
    failed: [...failedPaths],
  });
  const warnings = [...apps].flatMap(([id, app]) => app.warnings?.map((message) => ({ id, message })) ?? []);
  const plan: Plan = {
    digest,
    changes: draft.changes,
    unchanged,
    failed,
    ...(warnings.length > 0 && { warnings }),
  };
  return { draft, contents, plan };
}

/** Content is compared under the source's number: a version that the publisher numbered otherwise is another. */
function holds(stored: AppVersion, found: AppVersion): boolean {
  return (
    [stored.version, stored.sourceVersion].includes(found.version) &&
    contentDigest(stored) === contentDigest(renumbered(found, stored.version))
  );
}

function freeNumber({ version }: AppVersion, standing: Standing | undefined): string {
  const taken = standing?.versions.map((each) => each.version) ?? [];
  return taken.includes(version) ? nextRevision(version, taken) : version;
}

function refuseFailures(failed: FailedEntry[]): void {
  const [first, ...others] = failed.filter(({ optional }) => !optional);
  if (!first) return;
  const isAlike =
    first.error.code !== "install_failed" && others.every(({ error }) => error.code === first.error.code);
  const reasons = failed.map(
    ({ path, optional, error }) => `${quote(path)}${optional ? " (optional)" : ""}: ${error.message}`,
  );
  const message = `${failed.length} of the pack's entries failed, so nothing was written. ${reasons.join(" ")}`;
  throw Object.assign(
    new RegistryError(isAlike ? (first.error.code as RegistryErrorCode) : "invalid_app", message),
    { failed },
  );
}
