import { printable, RegistryError } from "../core/errors.ts";

export class Damage extends RegistryError {
  /** The record and what is wrong with it, without the remedy. */
  readonly problem: string;

  constructor(problem: string) {
    super(
      "storage_error",
      `The registry's data in Redis is damaged: ${printable(problem)}. Run "hotshelf verify", and restore a backup.`,
    );
    this.problem = problem;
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
