import type { Classification, Maturity, Visibility } from "../../loader/types.ts";
import type { EffectiveClassification, LifecycleOverlay } from "../types.ts";

export const MATURITIES: readonly Maturity[] = ["alpha", "beta", "stable", "deprecated"];
export const VISIBILITIES: readonly Visibility[] = ["private", "unlisted", "public"];
export const OVERLAY_FIELDS = ["maturity", "visibility", "successor"] as const;

export type OverlayField = (typeof OVERLAY_FIELDS)[number];
/** The fields that a patch sets; `""` clears one. */
export type OverlayChanges = [field: OverlayField, value: string][];

export function isAppId(text: string): boolean {
  return /^[a-z0-9-]+(\.[a-z0-9-]+)+$/.test(text);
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
