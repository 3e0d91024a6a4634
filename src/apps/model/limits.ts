import { RegistryError } from "../../core/errors.ts";

export const DEFAULT_PAGE_SIZE = 50;
export const MAX_PAGE_SIZE = 200;
/** For a host to enforce at the wire. The stores answer larger sets too. */
export const MAX_IDS_PER_QUERY = 100;
/** For an id, a version or range, a tenant, a subject and a search term. */
export const MAX_NAME_LENGTH = 255;

export function checkLength(what: string, text: string): void {
  if (text.length > MAX_NAME_LENGTH) {
    throw new RegistryError("too_large", `The ${what} is longer than ${MAX_NAME_LENGTH} characters.`);
  }
}
