import { messageOf, RegistryError } from "../core/errors.ts";
import { fieldOf } from "../core/json.ts";

/** The system's errors that no content of a source explains. */
const HOST_CODES = ["EMFILE", "ENFILE", "ENOMEM", "EAGAIN", "ENOSPC", "EDQUOT", "EROFS", "EIO", "ESTALE"];

/** A failure that says nothing about the app, so the same call may be made again. */
export function hostTrouble(cause: unknown): RegistryError {
  const message = `The host could not do the import: ${messageOf(cause)}. The app is not at fault. Try again.`;
  return new RegistryError("unavailable", message, { cause });
}

export function asHostTrouble(error: unknown): RegistryError | undefined {
  return HOST_CODES.includes(fieldOf(error, "code") as string) ? hostTrouble(error) : undefined;
}
