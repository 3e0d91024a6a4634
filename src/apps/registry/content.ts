// Whether two versions hold the same thing.

import { isDeepStrictEqual } from "node:util";
import { quote, RegistryError } from "../../core/errors.ts";
import { sha256OfJson } from "../../core/hash.ts";
import type { AppDescription } from "../../loader/types.ts";
import { digestDescription } from "../model/digest.ts";
import type { AppVersion } from "../types.ts";

/** The same version under another number, in its manifest and digest too. */
export function renumbered(version: AppVersion, number: string): AppVersion {
  if (number === version.version) return version;
  const description: AppDescription = { ...version, manifest: { ...version.manifest, version: number } };
  const digest = digestDescription(description);
  return { ...version, ...description, version: number, digest, sourceVersion: version.version };
}

/** Compares what the RFC's digest leaves out, as far as `stored` records it. */
export function sameBehaviour(stored: AppVersion, found: AppVersion): boolean {
  const a = stored.codeDigest;
  const b = found.codeDigest;
  // Only code digests of the same kind can tell.
  const sameCode = a === undefined || b === undefined || a === b || a.split(":")[0] !== b.split(":")[0];
  const undigested = ["triggers", "health", "interfaces"] as const;
  return (
    sameCode &&
    undigested.every((part) => stored[part] === undefined || isDeepStrictEqual(stored[part], found[part]))
  );
}

/** Whether `found` is `stored`, its version number aside. */
export function sameContent(stored: AppVersion, found: AppVersion): boolean {
  return sameBehaviour(stored, found) && renumbered(found, stored.version).digest === stored.digest;
}

export function checkSameApp(found: AppVersion, expected: { id?: string; version?: string }, remedy: string) {
  for (const field of ["id", "version"] as const) {
    if (expected[field] === undefined || expected[field] === found[field]) continue;
    throw new RegistryError(
      `manifest_${field}_mismatch`,
      `${quote(found.sourceRef)} has the ${field} ${quote(found[field])}, not ${quote(expected[field])}. ${remedy}`,
    );
  }
}

/** Covers all that a version holds, for a release: its whole description, its code and its icons. */
export function contentDigest(version: AppVersion): string {
  const { digest, triggers = [], health = [], interfaces = [], iconDigests = {} } = version;
  // Code that is not stored is whatever its source holds.
  const code = version.codeDigest ?? version.sourceRef;
  return sha256OfJson({ digest, triggers, health, interfaces, iconDigests, code });
}
