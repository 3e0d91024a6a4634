import { printable, RegistryError, storageError } from "../core/errors.ts";

export class Damage extends RegistryError {
  constructor(problem: string) {
    super(
      "storage_error",
      `The registry's data in Redis is damaged: ${printable(problem)}. Run "hotshelf verify --repair", or restore a backup.`,
    );
  }
}

/** `undefined` for a record that is damaged. */
export function ifSound<T>(decode: () => T): T | undefined {
  try {
    return decode();
  } catch (error) {
    if (error instanceof Damage) return undefined;
    throw error;
  }
}

export const VANISHED = "vanished";

/** Redis has lost a registry, which to a store is an outage: taking it for empty would remove everything everywhere. */
export class Vanished extends RegistryError {
  constructor(name: string, now: "marked" | "absent" | "replaced") {
    const since = now === "replaced" ? ", and a new one has been begun" : "";
    // Without a marker the command sees nothing to ask about.
    const command = `hotshelf verify --repair${now === "marked" ? "" : " --yes"}`;
    const remedy = `Restore a backup, or run "${command}" to go on with ${since ? "the new" : "an empty"} one`;
    super(
      "unavailable",
      `${name} has vanished from Redis, as after a flush or a restart without persistence${since}. ${remedy}.`,
    );
  }
}

/** Damage, or a refusal by Redis: trying again will not help. */
export function isStorageError(error: unknown): error is RegistryError {
  return error instanceof RegistryError && error.code === "storage_error";
}

export function unavailable(problem: string): RegistryError {
  return new RegistryError("unavailable", `Redis is unavailable: ${problem}.`, { cause: new Error(problem) });
}

export function closed(): RegistryError {
  return new RegistryError("unavailable", "This store is closed. Connect a new one.", { retryable: false });
}

export function olderFormat(): RegistryError {
  return storageError(
    'This registry is in storage format 1, which this hotshelf only reads. Nothing was written. Upgrade every replica, then run "hotshelf migrate"',
  );
}
