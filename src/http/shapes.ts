// What the registry's values look like on the wire. The names are those that the w6w SDK reads.
import { versionSummaryOf } from "../apps/model/row.ts";
import { fieldOf } from "../core/json.ts";
import type { AppVersion, RegisteredApp, RegisterResult, ScopeOpts } from "../index.ts";
import { isLocalRef } from "../loader/sources/ref.ts";

export function appSummary({ id, latest, owner, versionCount, effective }: RegisteredApp) {
  const { manifest, auth, health = [], triggers = [] } = latest;
  const { appearance } = manifest;
  const darkMode = fieldOf(appearance, "darkMode");
  return {
    id,
    displayName: manifest.displayName,
    version: latest.version,
    description: manifest.description ?? "",
    categories: manifest.categories ?? [],
    sourceRef: latest.sourceRef,
    importedAt: latest.registeredAt,
    iconSvg: iconUrl(appearance),
    iconSvgDark: iconUrl(darkMode),
    brandColor: brandColor(appearance),
    brandColorDark: brandColor(darkMode),
    versionCount,
    ...effective,
    healthCheckCount: health.length,
    triggerCount: triggers.length,
    supportsOAuth: auth.some(({ type }) => type === "oauth2"),
    owner: { tenant: owner.tenant ?? "", subject: owner.subject ?? "" },
  };
}

export function appDetail({ latest, versionCount, overlay, effective }: RegisteredApp) {
  return { ...versionDetail(latest), versionCount, overlay, effective };
}

export function versionInFull(version: AppVersion) {
  return { ...versionDetail(version), auths: version.auth, triggers: version.triggers ?? [] };
}

function versionDetail({ manifest, actions, health = [], sourceRef, version, digest }: AppVersion) {
  return { app: manifest, actions, health, sourceRef, version, digest };
}

/** Without the description, which would make the reply for a pack run to megabytes. */
export function registration(result: RegisterResult) {
  return { ...result, version: versionSummaryOf(result.version) };
}

export function isTenant({ caller, unscoped }: ScopeOpts): boolean {
  return Boolean(caller?.tenant) && !unscoped;
}

/** Where the operator keeps global apps on the server's disk is no business of a tenant's. */
export function hidesPath(scope: ScopeOpts, { owner }: RegisteredApp): boolean {
  return isTenant(scope) && !owner.tenant;
}

export function withoutPath<Shape extends { sourceRef: string }>(shape: Shape): Shape {
  return isLocalRef(shape.sourceRef) ? { ...shape, sourceRef: "file:" } : shape;
}

/** A path inside the app's source means nothing to a client, and other schemes could run in its page. */
function iconUrl(appearance: unknown): string | undefined {
  const icon = fieldOf(appearance, "icon");
  return [fieldOf(icon, "svg"), fieldOf(icon, "url")].find(
    (url): url is string => typeof url === "string" && /^(data:image\/|https?:\/\/)/i.test(url),
  );
}

function brandColor(appearance: unknown): string | undefined {
  const color = fieldOf(appearance, "brandColor");
  return typeof color === "string" ? color : undefined;
}
