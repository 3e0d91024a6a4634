export type { Changeset } from "./changeset.ts";
export { MemoryEntryStore } from "./history/memory-store.ts";
export type { Commit, EntryStore, Head, StoredRecord, Turn } from "./history/store.ts";
export type { Version } from "./history/versions.ts";
export { buildDelta } from "./model/delta.ts";
export { EntryError, type EntryErrorCode } from "./model/errors.ts";
export { parseId } from "./model/id.ts";
export { DEPENDENCY_PATHS } from "./model/references.ts";
export type * from "./model/types.ts";
export {
  createEntryRegistry,
  type EntryRegistry,
  type EntryRegistryOptions,
  type History,
} from "./registry.ts";
export type { OverlaySnapshot, Snapshot } from "./snapshot.ts";
