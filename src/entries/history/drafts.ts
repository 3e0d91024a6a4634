import { forEachPaced } from "../../core/pacer.ts";
import { randomId } from "../../core/random-id.ts";
import type { Edit } from "../model/node.ts";
import type { Attribution, Label, Resolution } from "../model/types.ts";
import type {
  CheckpointRecord,
  EntryVersionRecord,
  ForkRecord,
  RollbackRecord,
  SliceRecord,
  StoredEdit,
} from "./records.ts";
import { inSlices, NAMES, sizeOfEdit, storeEdit, storeNode } from "./records.ts";
import type { Durable, VersionState } from "./state.ts";
import type { Commit, EntryStore, Head, StoredRecord } from "./store.ts";

/** What reading a record costs beyond its changes, in bytes of changes. */
const RECORD_COST = 256;
/** Keeps a small registry from writing a checkpoint every few versions. */
const MIN_CHECKPOINT_COST = 16 * 1024;

/** A write, with what holds once the store has taken it. */
export interface CommitDraft {
  readonly commit: Commit;
  readonly durable: Durable;
  readonly checkpointDue?: boolean;
}

/** A new version, a child of the head. */
export async function draftVersion(
  base: Durable,
  edits: readonly Edit[],
  resolution: Resolution | undefined,
  attribution: Attribution,
): Promise<CommitDraft> {
  const parent = base.state;
  const version = base.tree.newest + 1;
  const commitId = randomId();
  const entries = await parent.entries.with(edits);
  const tree = base.tree.withChild(version, parent.version);
  const pins = resolution === parent.resolution ? undefined : { resolution: resolution ?? null };

  const slices: StoredEdit[][] = [];
  const label = labelOf(attribution);
  let cost = RECORD_COST + (label.note?.length ?? 0) + (pins ? JSON.stringify(pins).length : 0);
  await forEachPaced(inSlices(edits, storeEdit), (slice) => {
    slices.push(slice);
    for (const edit of slice) cost += sizeOfEdit(edit);
  });

  // A checkpoint pays when replaying would read twice what the checkpoint holds. That bounds any
  // read by the size of the state, and the budget bounds all checkpoints by the size of the history.
  const checkpointCost = entries.bytes + MIN_CHECKPOINT_COST;
  const budget = base.head.checkpointBudget + cost;
  const checkpointDue = parent.replayCost + cost > 2 * checkpointCost && budget >= checkpointCost;
  const replayCost = checkpointDue ? checkpointCost : parent.replayCost + cost;

  const [first = [], ...rest] = slices;
  const record: EntryVersionRecord = {
    name: NAMES.version(version),
    commitId,
    parentCommitId: parent.commitId,
    changes: first,
    moreSlices: rest.length,
    label,
    ...pins,
    replayCost,
    checkpointed: checkpointDue,
  };
  const records: (StoredRecord | SliceRecord | ForkRecord)[] = [
    record,
    ...rest.map((slice, index) => ({ name: NAMES.slice("changes", commitId, index), changes: slice })),
  ];
  if (tree.forkCount > base.tree.forkCount) {
    records.push({ name: NAMES.fork(base.tree.forkCount), version, parent: parent.version });
  }
  const head: Head = {
    ...base.head,
    stamp: commitId,
    version,
    commitId,
    newestVersion: version,
    forkCount: tree.forkCount,
    forkDigest: tree.forkDigest,
    checkpointBudget: checkpointDue ? budget - checkpointCost : budget,
  };
  const addsNoEntries = edits.every((edit) => edit.after === undefined);
  return {
    commit: { expectedStamp: base.head.stamp, head, records, addsNoEntries },
    durable: {
      head,
      tree,
      state: { version, commitId, entries, resolution, replayCost, label, builtOn: parent.commitId },
    },
    checkpointDue,
  };
}

/** The head, moved to a version that exists. */
export function draftMove(base: Durable, state: VersionState, attribution: Attribution): CommitDraft {
  const { version, commitId } = state;
  const index = base.head.rollbackCount ?? 0;
  const head = { ...base.head, stamp: randomId(), version, commitId, rollbackCount: index + 1 };
  const rollback = { from: base.state.version, to: version, ...labelOf(attribution) };
  const record: RollbackRecord = { name: NAMES.rollback(index), rollback };
  return {
    commit: { expectedStamp: base.head.stamp, head, records: [record], addsNoEntries: true },
    durable: { head, tree: base.tree, state },
  };
}

function labelOf({ by, note }: Attribution): Label {
  return { at: new Date().toISOString(), ...(by && { by }), ...(note && { note }) };
}

/** One slice at a time, so that neither the store nor this process is held up. */
export async function writeCheckpoint(store: EntryStore, state: VersionState): Promise<void> {
  const anchor = NAMES.version(state.version);
  let slices = 0;
  for (const edits of inSlices(state.entries.nodes(), storeNode)) {
    const slice: SliceRecord = { name: NAMES.slice("checkpoint", state.commitId, slices++), changes: edits };
    await store.attach(slice, anchor);
  }
  const name = NAMES.checkpoint(state.commitId);
  const record: CheckpointRecord = { name, slices, resolution: state.resolution ?? null };
  await store.attach(record, anchor);
}
