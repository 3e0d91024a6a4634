import { quote, RegistryError } from "../../core/errors.ts";
import { unlessAborted } from "../../loader/abort.ts";
import { requireVisible } from "../catalog/store.ts";
import { parseOpts, REFRESH_OPTS } from "../model/arguments.ts";
import { refused } from "../model/errors.ts";
import { ownerKey, writeRefusal, writerKey } from "../model/scope.ts";
import { bumpVersion, comparePrecedence } from "../model/semver.ts";
import type { AppVersion, RefreshOpts, RefreshResult, RegisteredApp } from "../types.ts";
import { checkSameApp, renumbered, sameContent } from "./content.ts";
import { type Parts, storeVersion } from "./register.ts";

const MAX_ATTEMPTS = 5;
const UNCHANGED = { registered: false, latestAdvanced: false, codeChanged: false, bumped: false };

/** Starts over when another write overtakes it, so that an older reading of the source never lands on a newer. */
export async function refresh(parts: Parts, id: string, opts?: RefreshOpts): Promise<RefreshResult> {
  const { store, importer } = parts;
  const { versionBump, signal, by, note, ...scope } = parseOpts(REFRESH_OPTS, opts);

  async function ownApp(): Promise<RegisteredApp> {
    const app = await unlessAborted(signal, () => requireVisible(store, id, scope));
    const refusal = writeRefusal(writerKey(scope), ownerKey(app.owner));
    if (refusal) throw refused(refusal, id);
    return app;
  }

  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const { latest, owner } = await ownApp();
    const imported = await importer.import(latest.sourceRef, owner, signal);
    const found = imported.version;
    checkSameApp(found, { id }, "Register it as a new app.");
    checkNotBelow(found, latest);
    const sourceVersion = found.version;
    const isHigher = comparePrecedence(sourceVersion, latest.version) > 0;
    let number = isHigher ? sourceVersion : latest.version;

    // After a rollback, a version above `latest` may hold this content already. The rollback then stands.
    const holdsIt = (stored: AppVersion) =>
      comparePrecedence(stored.version, number) >= 0 && sameContent(stored, found);
    const versions = holdsIt(latest)
      ? [latest]
      : await unlessAborted(signal, () => store.listVersions(id, { ...scope, fresh: true }));
    const known = versions.findLast((stored) => holdsIt(stored) && comesFrom(stored, sourceVersion, latest));
    if (known) return { version: known, ...UNCHANGED, sourceVersion };
    if ((await ownApp()).latest.version !== latest.version) continue;

    const taken = new Set(versions.map(({ version }) => version));
    while (taken.has(number)) number = bumpVersion(number, versionBump);
    try {
      const version = renumbered(found, number);
      const result = await storeVersion(
        parts,
        { ...imported, version },
        { owner, signal, by, note, onlyIfRegistered: true },
      );
      if (!result.codeChanged)
        return { ...result, bumped: result.registered && number !== sourceVersion, sourceVersion };
    } catch (error) {
      if ((error as { code?: unknown }).code !== "version_conflict") throw error;
    }
  }
  const message = `Other writes to ${quote(id)} kept overtaking its refresh. Nothing was written. Try again.`;
  throw new RegistryError("version_conflict", message, { retryable: true });
}

/** A version that the publisher numbered otherwise is another version, however alike. */
function comesFrom(stored: AppVersion, sourceVersion: string, latest: AppVersion): boolean {
  return stored.sourceVersion !== undefined || [latest.version, sourceVersion].includes(stored.version);
}

function checkNotBelow(found: AppVersion, latest: AppVersion): void {
  if (comparePrecedence(found.version, latest.sourceVersion ?? latest.version) >= 0) return;
  throw new RegistryError(
    "version_conflict",
    `The source of ${quote(found.id)} is at ${found.version}, below the registered ${latest.version}. Nothing was written. To go back, set the latest version.`,
  );
}
