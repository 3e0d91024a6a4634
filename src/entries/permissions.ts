import { messageOf, quote } from "../core/errors.ts";
import { EntryError } from "./model/errors.ts";
import type { Authorize } from "./model/types.ts";

export class Permissions {
  readonly #authorize: Authorize | undefined;

  constructor(authorize?: Authorize) {
    this.#authorize = authorize;
  }

  allows(action: string, resource: string): boolean {
    const authorize = this.#authorize;
    try {
      return authorize === undefined || authorize(action, resource) === true;
    } catch (cause) {
      const message = `authorize() failed for ${quote(action)} on ${quote(resource)}: ${messageOf(cause)}`;
      throw new EntryError("PERMISSION_DENIED", message, { cause });
    }
  }

  require(action: string, resource = ""): void {
    if (this.allows(action, resource)) return;
    const target = resource === "" ? "" : ` on ${quote(resource)}`;
    throw new EntryError("PERMISSION_DENIED", `${quote(action)} is not allowed${target}.`);
  }
}
