import { sha256OfJson } from "../../core/hash.ts";

/** The RFC's content digest: hex sha-256 of the canonical JSON of exactly these three fields. */
export function digestDescription(description: Record<"manifest" | "actions" | "auth", unknown>): string {
  const { manifest, actions, auth } = description;
  return sha256OfJson({ manifest, actions, auth });
}
