import type { OwnerScope } from "../index.ts";

export function ownerName({ tenant, subject }: OwnerScope): string {
  if (!tenant) return "(global)";
  return subject ? `${tenant}/${subject}` : tenant;
}
