import { quote, RegistryError } from "../../core/errors.ts";

/** What a store may answer instead of doing a write. None names an owner. */
const REFUSALS = {
  unknown_app: (app: string) => `No app ${app} is registered in this scope. Check the id and the caller.`,
  unknown_version: (app: string, version: string) =>
    `${app} has no version that matches ${version}. List its versions to see which exist.`,
  forbidden: (app: string) =>
    `${app} belongs to another tier. Only its owner or an unscoped call may change it.`,
  id_taken: (app: string) =>
    `The id ${app} is taken in another scope. Nothing was written. Choose another id.`,
  version_conflict: (app: string, version: string) =>
    `${app} ${version} is already registered with other content. Nothing was written. Raise the version, or deploy it.`,
  no_versions_remaining: (app: string, version: string) =>
    `${version} is the only version of ${app}. Nothing was removed. Remove all versions to remove the app.`,
};

export type Refusal = keyof typeof REFUSALS;

export function refused(code: Refusal, id: string, version?: string): RegistryError {
  return new RegistryError(code, REFUSALS[code](quote(id), quote(version)));
}

export function unlessRefused<T>(outcome: T | Refusal, id: string, version?: string): T {
  if (typeof outcome === "string") throw refused(outcome as Refusal, id, version);
  return outcome;
}

/** It costs this app alone, and only those who may see the app get it. */
export class DamagedApp extends RegistryError {
  readonly id: string;

  constructor(id: string, version?: string) {
    const name = version === undefined ? quote(id) : `${quote(id)} ${version}`;
    super(
      "storage_error",
      `The stored data of ${name} is missing or damaged. Run "hotshelf verify --repair", or remove the app and register it again.`,
    );
    this.id = id;
  }
}
