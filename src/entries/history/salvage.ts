import { randomId } from "../../core/random-id.ts";
import { DamagedRecord } from "../model/errors.ts";
import { PathTree } from "../model/references.ts";
import { draftVersion, writeCheckpoint } from "./drafts.ts";
import { type EntryVersionRecord, type ForkRecord, NAMES, type RollbackRecord } from "./records.ts";
import { Replay } from "./replay.ts";
import { EMPTY_DURABLE, type VersionState } from "./state.ts";
import { type Commit, EMPTY_HEAD, type EntryStore, type Head, type StoredRecord } from "./store.ts";
import { HistoryAudit } from "./verify.ts";
import { EMPTY_TREE, type VersionTree } from "./versions.ts";

type Reader = Pick<EntryStore, "read">;

/**
 * How to make a damaged history whole. Forks and checkpoints are derived again. A version that cannot be read
 * ends the history, since each names its parent, and one new version then brings back the current entries.
 * `head` is absent where it is lost.
 */
export async function salvageHistory(store: EntryStore, head: Head | undefined) {
  const { tree, forks, badCheckpoints } = await readSoundVersions(store, head?.newestVersion);
  const losses: string[] = [];
  if (!head) losses.push(`Which version is the current one. It will be v${tree.newest}.`);
  else if (tree.newest < head.newestVersion)
    losses.push(`The versions v${tree.newest + 1} to v${head.newestVersion}.`);

  const readable = await new HistoryAudit(store).rollbacks(head);
  const rollbacks = readable
    .filter(({ from, to }) => Math.max(from, to) <= tree.newest)
    .map((rollback, index): RollbackRecord => ({ name: NAMES.rollback(index), rollback }));
  const lostRollbacks = (head?.rollbackCount ?? 0) - readable.length;
  if (lostRollbacks > 0) losses.push(`The record of ${lostRollbacks} of the rollbacks.`);

  const state = await replay(store, tree, Math.min(head?.version ?? tree.newest, tree.newest));
  const { version, commitId } = state;
  const { newest: newestVersion, forkCount, forkDigest } = tree;
  const sound = {
    ...EMPTY_HEAD,
    stamp: randomId(),
    version,
    commitId,
    newestVersion,
    forkCount,
    forkDigest,
    rollbackCount: rollbacks.length,
  };
  const records = [...forks, ...rollbacks];
  let commit: Omit<Commit, "expectedStamp"> = { head: sound, records, addsNoEntries: true };

  const current = head && head.version > tree.newest ? await readPastDamage(store, head, losses) : state;
  const edits = state.entries.editsTo(current.entries);
  if (edits.length > 0) {
    const draft = await draftVersion({ head: sound, tree, state }, edits, current.resolution, {
      note: "Repair",
    });
    commit = { ...draft.commit, records: [...records, ...draft.commit.records] };
  }
  return {
    losses,
    /** Writes the checkpoints again, and gives the commit that does the rest. */
    async prepare() {
      for (const each of badCheckpoints) await writeCheckpoint(store, await replay(store, tree, each));
      return commit;
    },
  };
}

/** The versions from the first up to the first that is damaged. */
async function readSoundVersions(store: EntryStore, newest = Number.MAX_SAFE_INTEGER - 1) {
  const audit = new HistoryAudit(store);
  const versionOf = new Map([["", 0]]);
  const forks: ForkRecord[] = [];
  const badCheckpoints: number[] = [];
  let tree = EMPTY_TREE;
  for await (const record of audit.records<EntryVersionRecord>(NAMES.version, 1, newest + 1)) {
    const parent = record && versionOf.get(record.parentCommitId);
    if (!record || parent === undefined) break;
    if (!(await audit.slices("changes", record.commitId, record.moreSlices))) break;
    const version = tree.newest + 1;
    tree = tree.withChild(version, parent);
    versionOf.set(record.commitId, version);
    if (tree.forkCount > forks.length) forks.push({ name: NAMES.fork(forks.length), version, parent });
    if (record.checkpointed && !(await audit.checkpoint(record.commitId))) badCheckpoints.push(version);
  }
  return { tree, forks, badCheckpoints };
}

/** The head's entries, without the changes of any record on the way that cannot be read. */
async function readPastDamage(store: EntryStore, head: Head, losses: string[]): Promise<VersionState> {
  const tree = await EMPTY_TREE.follow(store, head).catch((error) =>
    error instanceof DamagedRecord
      ? EMPTY_TREE.withChild(head.newestVersion, head.newestVersion - 1)
      : Promise.reject(error),
  );
  let commitId: string | undefined = head.commitId;
  const skipped: string[] = [];
  const forgiving: Reader = {
    async read([name = ""]) {
      const [found] = await store
        .read([name])
        .catch((error) => (error instanceof DamagedRecord ? [] : Promise.reject(error)));
      if (name.startsWith(NAMES.checkpoint(""))) return [found];
      if (!found) skipped.push(name);
      const record = (found ?? { name, changes: [], moreSlices: 0 }) as Partial<EntryVersionRecord>;
      if (name.startsWith("changes:")) return [record as StoredRecord];
      const expected = commitId;
      commitId = record.parentCommitId;
      return [{ ...record, commitId: expected ?? record.commitId ?? name } as EntryVersionRecord];
    },
  };
  const state = await replay(forgiving, tree, head.version);
  if (skipped.length > 0)
    losses.push(
      `What ${skipped.length > 3 ? `${skipped.length} records` : skipped.join(", ")} did to the current entries.`,
    );
  return state;
}

function replay(store: Reader, tree: VersionTree, version: number): Promise<VersionState> {
  const current = EMPTY_DURABLE.state.entries;
  return new Replay({
    store,
    tree,
    known: () => undefined,
    current,
    newestSeen: tree.newest,
    paths: PathTree.default,
  }).run(version);
}
