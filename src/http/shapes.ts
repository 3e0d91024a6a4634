// What the registry's values look like on the wire. The names are those that the w6w SDK reads.
import { fieldOf } from "../core/json.ts";
import type { AppSummary, AppVersion, PackResult, RegisteredApp, ScopeOpts } from "../index.ts";
import { isLocalRef } from "../loader/sources/ref.ts";
import type { IconUrls } from "./icons.ts";

export function appSummary(
  { id, owner, versionCount, effective, retired }: AppSummary,
  latest: AppVersion,
  icons?: IconUrls,
) {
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
    iconSvg: icons?.light,
    iconSvgDark: icons?.dark,
    brandColor: brandColor(appearance),
    brandColorDark: brandColor(darkMode),
    versionCount,
    ...effective,
    retired,
    healthCheckCount: health.length,
    triggerCount: triggers.length,
    supportsOAuth: auth.some(({ type }) => type === "oauth2"),
    owner: { tenant: owner.tenant ?? "", subject: owner.subject ?? "" },
  };
}

export function appDetail({ latest, versionCount, overlay, effective, retired }: RegisteredApp) {
  return { ...versionDetail(latest), versionCount, overlay, effective, retired };
}

export function versionInFull(version: AppVersion) {
  return { ...versionDetail(version), auths: version.auth, triggers: version.triggers ?? [] };
}

function versionDetail({ manifest, actions, health = [], sourceRef, version, digest }: AppVersion) {
  return { app: manifest, actions, health, sourceRef, version, digest };
}

export function packInfo(pack: PackResult["pack"]) {
  return { ...pack, count: pack.apps.length };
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

function brandColor(appearance: unknown): string | undefined {
  const color = fieldOf(appearance, "brandColor");
  return typeof color === "string" ? color : undefined;
}
