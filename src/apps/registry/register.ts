import { isDeepStrictEqual } from "node:util";
import { quote, RegistryError } from "../../core/errors.ts";
import type { StoredCode } from "../../loader/types.ts";
import { invalidArgument, refused } from "../model/errors.ts";
import { ownerKey, writeRefusal, writerKey } from "../model/scope.ts";
import { bumpVersion, comparePrecedence } from "../model/semver.ts";
import type {
  AppVersion,
  DataStore,
  RefreshOpts,
  RefreshResult,
  RegisterOpts,
  RegisterResult,
} from "../types.ts";
import { checkSameApp, codeDiffers, type Importer, renumbered } from "./importer.ts";

export async function storeVersion(
  store: DataStore,
  { version, code }: { version: AppVersion; code: StoredCode | undefined },
  { owner, promote, onlyIfRegistered }: RegisterOpts & { onlyIfRegistered?: boolean },
): Promise<RegisterResult> {
  const result = await store.putVersion({
    version,
    code,
    owner,
    onlyIfRegistered,
    promoteToLatestIfHigher: promote !== false,
  });
  return { ...result, codeChanged: !result.registered && !sameBehaviour(result.version, version) };
}

/** Compares what the RFC's digest leaves out. */
function sameBehaviour(stored: AppVersion, imported: AppVersion): boolean {
  const undigested = ["triggers", "health", "interfaces"] as const;
  return (
    !codeDiffers(stored, imported) &&
    undigested.every((part) => stored[part] === undefined || isDeepStrictEqual(stored[part], imported[part]))
  );
}

const BUMPS = ["patch", "minor", "major"];

export async function refresh(
  store: DataStore,
  importer: Importer,
  id: string,
  { versionBump = "patch", caller, unscoped }: RefreshOpts = {},
): Promise<RefreshResult> {
  if (!BUMPS.includes(versionBump))
    throw invalidArgument("versionBump", "patch, minor or major", versionBump);
  const app = await store.getLatest(id, { caller, unscoped, fresh: true });
  if (!app) throw refused("unknown_app", id);
  const { latest, owner } = app;
  const refusal = writeRefusal(writerKey({ caller, unscoped }), ownerKey(owner));
  if (refusal) throw refused(refusal, id);

  const { version: found, code } = await importer.import(latest.sourceRef, owner);
  checkSameApp(found, { id }, "Register it as a new app.");
  const sourceVersion = found.version;
  if (comparePrecedence(sourceVersion, latest.sourceVersion ?? latest.version) < 0) {
    throw new RegistryError(
      "version_conflict",
      `The source of ${quote(id)} is at ${sourceVersion}, below the registered ${latest.version}. Nothing was written. To go back, set the latest version.`,
    );
  }

  // Numbers that bumps have used up are passed over. The first one that is free, or that already holds
  // this very content, ends the search, so concurrent refreshes store a change once.
  let number = comparePrecedence(sourceVersion, latest.version) > 0 ? sourceVersion : latest.version;
  for (; ; number = bumpVersion(number, versionBump)) {
    const version = renumbered(found, number);
    const taken =
      number === latest.version ? latest : await store.getVersion(id, number, { caller, unscoped });
    const result = taken
      ? unchanged(taken, version)
      : await storeIfFree(store, { version, code }, { owner, onlyIfRegistered: true });
    if (result && !result.codeChanged) {
      return { ...result, bumped: result.registered && number !== sourceVersion, sourceVersion };
    }
  }
}

function unchanged(stored: AppVersion, imported: AppVersion): RegisterResult | undefined {
  if (stored.digest !== imported.digest) return undefined;
  return {
    version: stored,
    registered: false,
    latestAdvanced: false,
    codeChanged: !sameBehaviour(stored, imported),
  };
}

async function storeIfFree(...args: Parameters<typeof storeVersion>): Promise<RegisterResult | undefined> {
  try {
    return await storeVersion(...args);
  } catch (error) {
    if ((error as { code?: unknown }).code === "version_conflict") return undefined;
    throw error;
  }
}
