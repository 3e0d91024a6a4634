export type { Changeset } from "./changeset.ts";
export { buildDelta } from "./delta.ts";
export { EntryError, type EntryErrorCode } from "./errors.ts";
export { parseId } from "./id.ts";
export { MemoryEntryStore } from "./memory-store.ts";
export {
  createEntryRegistry,
  type EntryRegistry,
  type EntryRegistryOptions,
  type History,
} from "./registry.ts";
export type { OverlaySnapshot, Snapshot } from "./snapshot.ts";
export type { Commit, EntryStore, Head, StoredRecord } from "./store.ts";
export type * from "./types.ts";
export type { Version } from "./versions.ts";
