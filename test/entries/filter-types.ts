// Compiled by types.test.ts, and never run.
import type { EntryRegistry, Filter, Snapshot } from "hotshelf/entries";

declare const entries: EntryRegistry;
declare const snapshot: Snapshot;
declare const filter: Filter;
declare const fromRequest: Record<string, unknown>;
declare const field: string;

entries.find({});
entries.find({
  ".kind": "http.*",
  ".ns": undefined,
  "meta.port": 80,
  "~meta.path": "^/v1",
  "*meta.tags": "a",
});
entries.find({ [`meta.${field}`]: 1 });
entries.find(filter);
entries.find({ ...filter, ".id": "a:*" });
snapshot.find(fromRequest);

// @ts-expect-error
entries.find({ kind: "x" });
// @ts-expect-error
snapshot.find({ ".kind": "x", meta: { port: 80 } });
// @ts-expect-error
snapshot.find({ "~.name": "x" });
// @ts-expect-error
snapshot.find({ "^meta.port": 80 });
const kept = { ".ns": "a", type: "x" };
// @ts-expect-error
entries.find(kept);
// @ts-expect-error
export const declared: Filter = { kind: "x" };
