import { checkDurable } from "./durable-rules.ts";
import { type OwnedFiles, operationsToMatch } from "./files/match.ts";
import { type CommitDraft, draftVersion } from "./history/drafts.ts";
import type { EffectiveState } from "./history/effective-state.ts";
import type { LocalState } from "./history/local-state.ts";
import type { VersionState } from "./history/state.ts";
import { netEdits, stepsFor } from "./model/delta.ts";
import { overtaken } from "./model/errors.ts";
import { kindKey, ownedByKey } from "./model/index-keys.ts";
import { DEPENDENCY_KIND, type Edit } from "./model/node.ts";
import type { QueuedOperation } from "./model/operations.ts";
import { ReadSet, type ReadSource } from "./model/read-set.ts";
import type { AppCatalog, Attribution, Resolution } from "./model/types.ts";
import { isDeclaration, resolveDependencies } from "./resolution.ts";

interface Basis extends ReadSource {
  readonly state: VersionState;
}

/** A changeset, with its snapshot and what was read from that. */
interface BasedChangeset {
  readonly basis: Basis;
  readonly reads: ReadSet;
  readonly operations: readonly QueuedOperation[];
  readonly expectHead: boolean;
}

export type DurableWrite = BasedChangeset | OwnedFiles;

/** A durable write that has passed every check on one head. It can move on to a later one while its reads hold. */
export class Proposal {
  steps: readonly Edit[] = [];
  /** Whatever else the write rests on is added here. */
  readonly readSets: ReadSet[];
  #basis: Basis;
  /** Present if the write selects them anew. */
  #pins: { resolution: Resolution | undefined } | undefined;
  readonly #operations: readonly QueuedOperation[];
  readonly #expectHead: boolean;
  readonly #local: LocalState;

  static async of(
    write: DurableWrite,
    effective: EffectiveState,
    local: LocalState,
    apps: AppCatalog | undefined,
  ) {
    const isLoad = "owner" in write;
    const proposal = new Proposal(isLoad ? await changesetFor(write, effective, !!apps) : write, local);
    await proposal.moveTo(effective);
    const { state } = effective.durable;
    const edits = netEdits(proposal.steps);
    // A load that only makes a declaration a root must not upgrade its app.
    const resolution = await resolveDependencies(
      state,
      isLoad && state.resolution ? stepsFor(edits) : edits,
      apps,
    );
    if (resolution !== state.resolution) proposal.#pins = { resolution };
    return proposal;
  }

  private constructor({ basis, reads, operations, expectHead }: BasedChangeset, local: LocalState) {
    const implied = new ReadSet();
    for (const { id } of operations) implied.addId(id);
    const declares = (operation: QueuedOperation) =>
      isDeclaration(operation.verb === "delete" ? basis.state.entries.get(operation.id) : operation.node);
    if (operations.some(declares)) {
      implied.addList((layer) => layer.withIndexKey(kindKey(DEPENDENCY_KIND)));
      implied.addPins();
    }
    this.readSets = [implied, reads];
    this.#basis = basis;
    this.#operations = operations;
    this.#expectHead = expectHead;
    this.#local = local;
  }

  /** Makes every check against this head. It selects no pins again: a write that has its own has read all declarations. */
  async moveTo(effective: EffectiveState): Promise<void> {
    const then = this.#basis;
    const now = basisOf(effective);
    if (this.#expectHead && then.state.commitId !== now.state.commitId) {
      throw overtaken(`The head has moved since v${then.state.version} was read`);
    }
    if (!(await this.#local.descends(effective.durable, then.state))) {
      throw overtaken(`The head has gone back, or to another branch, since v${then.state.version} was read`);
    }
    for (const reads of this.readSets) await reads.requireUnchanged(then, now);
    this.steps = await checkDurable(effective, this.#operations);
    this.#basis = now;
  }

  /** `effective` must be the one that the proposal last moved to. */
  draft({ durable }: EffectiveState, attribution: Attribution): Promise<CommitDraft> {
    return draftVersion(durable, netEdits(this.steps), (this.#pins ?? durable.state).resolution, attribution);
  }
}

function basisOf({ durable, layers }: EffectiveState): Basis {
  return { state: durable.state, layers };
}

/** Each id in the files is the owner's or is written, so a load reads no others. */
async function changesetFor(
  files: OwnedFiles,
  effective: EffectiveState,
  canResolve: boolean,
): Promise<BasedChangeset> {
  const reads = new ReadSet();
  reads.addList((layer) => layer.withIndexKey(ownedByKey(files.owner)));
  const operations = await operationsToMatch(effective.durable.state, files, canResolve);
  return { basis: basisOf(effective), reads, operations, expectHead: false };
}
