import { refused } from "../../apps/model/errors.ts";
import type { AppVersion, RegisteredApp } from "../../index.ts";
import { requireApp, withRegistry } from "../connect.ts";
import type { CommonOptions } from "../options.ts";
import { ownerName, report } from "../output.ts";
import { table } from "../table.ts";

const SHORT_DIGEST_LENGTH = 12;

export function get(options: CommonOptions & { version?: string }, id: string): Promise<void> {
  return withRegistry(options, async (registry, scope) => {
    const app = await requireApp(registry, id, scope);
    if (options.version === undefined) return report(options, app, () => describe(app, app.latest));
    const version = await registry.resolve(id, options.version, scope);
    if (!version) throw refused("unknown_version", id, options.version);
    return report(options, version, () => describe(app, version));
  });
}

export function versions(options: CommonOptions, id: string): Promise<void> {
  return withRegistry(options, async (registry, scope) => {
    const { latest } = await requireApp(registry, id, scope);
    const all = await registry[options.json ? "listVersions" : "listVersionSummaries"](id, scope);
    const rows = all.map(({ version, digest, registeredAt, sourceRef, withdrawn }) => [
      version + (version === latest.version ? " (latest)" : withdrawn ? " (withdrawn)" : ""),
      digest.slice(0, SHORT_DIGEST_LENGTH),
      registeredAt,
      sourceRef,
    ]);
    return report(options, all, () => table([["VERSION", "DIGEST", "REGISTERED", "SOURCE"], ...rows]));
  });
}

function describe(
  { id, owner, effective, latest, versionCount, retired }: RegisteredApp,
  shown: AppVersion,
): string[] {
  const { manifest, actions, auth, triggers = [] } = shown;
  const keys = (items: readonly { key: string }[]) => items.map(({ key }) => key).join(", ");
  const fields = {
    Id: id,
    Name: manifest.displayName,
    Description: manifest.description,
    Version: shown.version,
    Versions: `${versionCount}; the latest is ${latest.version}`,
    Owner: ownerName(owner),
    Retired: retired && "yes; its pack no longer lists it",
    Maturity: effective.maturity,
    Visibility: effective.visibility,
    Successor: effective.successor,
    Categories: manifest.categories?.join(", "),
    Source: shown.sourceRef,
    Digest: shown.digest,
    Registered: shown.registeredAt,
    Auth: keys(auth),
    Triggers: keys(triggers),
    Actions: keys(actions),
  };
  return table(Object.entries(fields).flatMap(([label, value]) => (value ? [[label, value]] : [])));
}
