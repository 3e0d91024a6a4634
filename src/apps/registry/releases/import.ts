import { basename } from "node:path";
import { quote, RegistryError, refuseAs } from "../../../core/errors.ts";
import { parse } from "../../../core/parse.ts";
import { slices } from "../../../core/slices.ts";
import { IMPORT_OPTS, parseOpts } from "../../model/arguments.ts";
import { refused } from "../../model/errors.ts";
import { MAX_RELEASE_SIZE } from "../../model/limits.ts";
import { ownerKey, scopeOfWriter, UNSCOPED_KEY, writeRefusal, writerKey } from "../../model/scope.ts";
import type { ImportFileOpts, Release, ScopeOpts } from "../../types.ts";
import { contentDigest } from "../content.ts";
import { checkMayHave, type Parts } from "../register.ts";
import { Drafting, readEach, untilLanded } from "./drafting.ts";
import { type ExportedApp, type ExportedVersion, FILE, readContents, scanExport } from "./export-file.ts";
import type { Target } from "./move.ts";

/** Versions that one release stores. With the limit on apps, it keeps the switch well within a write's timeout. */
const MAX_NEW_VERSIONS = 4 * MAX_RELEASE_SIZE;

interface ImportJob {
  parts: Parts;
  file: string;
  opts: ImportFileOpts;
  /** Whose release it is. */
  scope: ScopeOpts;
  versions: ExportedVersion[];
}

export async function importFile(parts: Parts, file: string, given?: ImportFileOpts): Promise<Release> {
  parse(FILE, file, "The file");
  const opts = parseOpts(IMPORT_OPTS, given);
  const { versions, apps } = await scanExport(file, opts.signal);
  for (const { id, owner } of apps) {
    if (writeRefusal(writerKey(opts), ownerKey(owner)))
      throw refuseAs("forbidden")(
        `${quote(id)} in the file has another owner than the caller. Nothing was written. Import it as that owner, or unscoped`,
      );
    checkMayHave(parts, id, { owner, policy: opts.policy });
  }
  const owners = new Set(apps.map((app) => ownerKey(app.owner)));
  const [soleOwner = writerKey(opts)] = owners;
  const scope = scopeOfWriter(owners.size > 1 ? UNSCOPED_KEY : soleOwner);
  const job = { parts, file, opts, versions, scope };

  return untilLanded(async () => {
    const { draft, added, release, commit } = await draftImport(job, apps);
    if (draft.steps.length <= MAX_RELEASE_SIZE && added.length <= MAX_NEW_VERSIONS)
      return opts.dryRun ? release : commit();
    // An earlier run may have stored some of them.
    const ids = new Set(apps.map(({ id }) => id));
    const stored = await parts.store.readStandings({ scope: { unscoped: true } });
    if (!stored.every(({ id }) => ids.has(id)) || draft.steps.some(({ id }) => draft.standings.has(id))) {
      throw refuseAs("too_large")(
        `One release changes up to ${MAX_RELEASE_SIZE} apps and stores up to ${MAX_NEW_VERSIONS} versions, and the file has more. Nothing was written. Import it into an empty namespace`,
      );
    }
    let last = release;
    const lacking = opts.dryRun ? [] : apps.filter(({ id }) => !draft.standings.has(id));
    for (const slice of slices(lacking, MAX_RELEASE_SIZE, (app) => app.versions.length))
      last = await (await draftImport(job, slice)).commit();
    return { ...release, ...(last.id && { id: last.id }), at: last.at };
  });
}

async function draftImport({ parts, file, opts, scope, versions }: ImportJob, apps: ExportedApp[]) {
  const draft = await Drafting.open(parts.store, scope, { ids: apps.map(({ id }) => id) });

  async function compare(app: ExportedApp) {
    const { id, owner, retired, adoption } = app;
    const standing = draft.standings.get(id);
    if (standing && ownerKey(standing.owner) !== ownerKey(owner)) throw refused("id_taken", id);
    const stored = new Set(standing?.versions.map((ref) => ref.version));
    const added: ExportedVersion[] = [];
    let latest: Target["latest"] | undefined;
    for (const exported of app.versions.map((line) => versions[line] as ExportedVersion)) {
      const twin =
        standing && stored.has(exported.version)
          ? await draft.version(standing, exported.version)
          : undefined;
      if (twin && contentDigest(twin) !== exported.contentDigest) {
        throw new RegistryError(
          "version_conflict",
          `${quote(id)} ${twin.version} holds other content here than in the file. Nothing was written. Remove that version here, or export it under another number.`,
        );
      }
      if (!twin) added.push(exported);
      if (exported.version === app.latest) latest = twin ?? exported;
    }
    // What the file does not set stays: a promotion must not undo what an operator has decided here.
    const overlay = { ...standing?.overlay, ...app.overlay };
    const target = {
      owner,
      retired,
      adoption,
      latest: latest as Target["latest"],
      adds: added.length > 0,
      withdrawn: Object.fromEntries(app.withdrawn.map((version) => [version, true])),
      overlay,
    };
    return { added, target, from: standing && (await draft.version(standing, standing.latest)) };
  }

  const added: ExportedVersion[] = [];
  /** Upgrades, whose risks need a description that is still in the file. */
  const upgrades = new Map<string, Awaited<ReturnType<typeof compare>>>();
  for await (const compared of readEach(apps, compare)) {
    const { from, target } = compared;
    for (const version of compared.added) added.push(version);
    if (from && "lineDigest" in target.latest) upgrades.set(from.id, compared);
    else draft.move(from, target);
  }
  const upgradedTo = Array.from(upgrades.values(), ({ target }) => target.latest as ExportedVersion);
  for await (const { version } of readContents(file, upgradedTo, opts.signal)) {
    const { from, target } = upgrades.get(version.id) as Awaited<ReturnType<typeof compare>>;
    draft.move(from, { ...target, latest: version });
  }
  const release = draft.describe({
    ...opts,
    source: `import:${basename(file)}`,
    unchanged: apps.length - draft.changes.length,
  });
  return {
    draft,
    added,
    release,
    commit: () => draft.commit(release, readContents(file, added, opts.signal)),
  };
}
