import { isRecord } from "../../core/json.ts";
import type { Classification, Maturity, Visibility } from "../../loader/types.ts";
import type { EffectiveClassification, LifecycleOverlay, OverlayPatch } from "../types.ts";
import { checkName, invalidArgument } from "./errors.ts";

export const MATURITIES: readonly Maturity[] = ["alpha", "beta", "stable", "deprecated"];
export const VISIBILITIES: readonly Visibility[] = ["private", "unlisted", "public"];
export const OVERLAY_FIELDS = ["maturity", "visibility", "successor"] as const;

export type OverlayField = (typeof OVERLAY_FIELDS)[number];
/** The fields that a patch sets; `""` clears one. */
export type OverlayChanges = [field: OverlayField, value: string][];

export const APP_ID_FORM = 'two or more dot-separated labels of a-z, 0-9 and "-", such as "com.acme.billing"';

export function isAppId(value: unknown): value is string {
  return typeof value === "string" && /^[a-z0-9-]+(\.[a-z0-9-]+)+$/.test(value);
}

export function oneOf(values: readonly string[]): string {
  return `one of ${values.join(", ")}`;
}

/** What the value of a classification field of app `id` should have been; `undefined` if it is fine. */
export function expectedClassification(field: OverlayField, value: unknown, id: string): string | undefined {
  if (field === "successor")
    return isAppId(value) && value !== id ? undefined : `another app's id: ${APP_ID_FORM}`;
  const allowed: readonly string[] = field === "maturity" ? MATURITIES : VISIBILITIES;
  return allowed.includes(value as string) ? undefined : oneOf(allowed);
}

export function parseOverlayPatch(id: string, patch: OverlayPatch): OverlayChanges {
  if (!isRecord(patch)) throw invalidArgument("The overlay patch", "an object", patch);
  return Object.entries(patch).map(([key, value]) => {
    const field = OVERLAY_FIELDS.find((known) => known === key);
    if (!field) throw invalidArgument("An overlay field", oneOf(OVERLAY_FIELDS), key);
    if (value === null || value === undefined) return [field, ""];
    checkName(field, value);
    const expected = expectedClassification(field, value, id);
    if (expected) throw invalidArgument(field, expected, value);
    return [field, value];
  });
}

/** Classifications without a successor come in few forms, so that 100,000 rows share a handful of objects. */
const shared = new Map<string, Classification>();

/** A frozen classification with only the fields that are set. */
export function classification(maturity?: string, visibility?: string, successor?: string): Classification {
  const key = maturity && visibility ? `${maturity} ${visibility}` : maturity || visibility || "";
  const known = successor ? undefined : shared.get(key);
  if (known) return known;
  const made = Object.freeze({
    ...(maturity && { maturity }),
    ...(visibility && { visibility }),
    ...(successor && { successor }),
  }) as Classification;
  if (!successor) shared.set(key, made);
  return made;
}

export function effectiveClassification(
  overlay: LifecycleOverlay,
  claimed: Classification,
): EffectiveClassification {
  return classification(
    overlay.maturity ?? claimed.maturity ?? "stable",
    overlay.visibility ?? claimed.visibility ?? "public",
    overlay.successor ?? claimed.successor,
  ) as EffectiveClassification;
}
