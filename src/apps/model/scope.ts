import { isRecord } from "../../core/json.ts";
import type { OwnerScope, ScopeOpts } from "../types.ts";

export const GLOBAL_OWNER: OwnerScope = Object.freeze({});

// A scope key is "", a tenant, or a tenant and a subject around a separator that neither can hold.
// Part of the storage format.
const SEPARATOR = "\x01";
export const GLOBAL_KEY = "";
export const UNSCOPED_KEY = "\x02";

export function ownerKey({ tenant = GLOBAL_KEY, subject }: OwnerScope = GLOBAL_OWNER): string {
  return subject ? tenant + SEPARATOR + subject : tenant;
}

/** The one scope whose apps a caller may change. */
export function writerKey({ caller, unscoped }: ScopeOpts): string {
  return unscoped ? UNSCOPED_KEY : ownerKey(caller);
}

export function scopeOfWriter(key: string): ScopeOpts {
  return key === UNSCOPED_KEY ? { unscoped: true } : { caller: ownerOfKey(key) };
}

/** Whether `scope` is `owner`, or one of its users. */
export function isUnder(scope: string, owner: string): boolean {
  return scope === owner || scope.startsWith(owner + SEPARATOR);
}

export function ownerOfKey(key: string): OwnerScope {
  if (key === GLOBAL_KEY) return GLOBAL_OWNER;
  const [tenant, subject] = key.split(SEPARATOR);
  return Object.freeze(subject === undefined ? { tenant } : { tenant, subject });
}

/** Why `writer` may not change an app in `scope`. lua/includes/app-write.lua decides the same inside Redis. */
export function writeRefusal(writer: string, scope: string): "forbidden" | "unknown_app" | undefined {
  if (writer === UNSCOPED_KEY || writer === scope) return undefined;
  return scope === GLOBAL_KEY || isUnder(writer, scope) ? "forbidden" : "unknown_app";
}

/** Privileged host capabilities are for global apps alone: ownership gives availability, never trust. */
export function mayUseHostCapabilities(app: { owner: OwnerScope }): boolean {
  // A value with no owner at all, such as a LoadedApp, proves nothing.
  return isRecord(app?.owner) && !app.owner.tenant && !app.owner.subject;
}
