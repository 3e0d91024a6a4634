import { createHash } from "node:crypto";
import stringify from "fast-json-stable-stringify";

/** The RFC's content digest: hex sha-256 of the canonical JSON of exactly these three fields. */
export function digestDescription(description: {
  manifest: unknown;
  actions: unknown;
  auth: unknown;
}): string {
  const { manifest, actions, auth } = description;
  return createHash("sha256").update(stringify({ manifest, actions, auth })).digest("hex");
}
