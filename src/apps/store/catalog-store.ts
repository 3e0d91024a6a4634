import { parse } from "../../core/schema.ts";
import {
  checkName,
  PUT_VERSION_INPUT,
  parseOpts,
  parseOverlayPatch,
  REMOVE_OPTS,
  WRITE_OPTS,
} from "../model/arguments.ts";
import { type Refusal, refused } from "../model/errors.ts";
import { ownerKey, writerKey } from "../model/scope.ts";
import { checkVersion, copyAppData, copyCode } from "../model/validate.ts";
import type {
  DataStore,
  LifecycleOverlay,
  OverlayPatch,
  PutVersionInput,
  PutVersionResult,
  RemoveOpts,
  ScopeOpts,
} from "../types.ts";
import type { RowSource, RowWriter } from "./backend.ts";
import { CatalogReader } from "./catalog-reader.ts";

/** A whole `DataStore` over a backend. Arguments are checked and refusals worded here, so all stores fail alike. */
export class CatalogStore extends CatalogReader implements Required<DataStore> {
  readonly supportsOwners = true;
  readonly #writer: RowWriter;

  constructor(source: RowSource, writer: RowWriter) {
    super(source);
    this.#writer = writer;
  }

  async putVersion(input: PutVersionInput): Promise<PutVersionResult> {
    const given = parse(PUT_VERSION_INPUT, input, "The argument of putVersion");
    const version = copyAppData("The app", given.version);
    checkVersion(version);
    const outcome = await this.#writer.put({
      version,
      code: given.code === undefined ? undefined : copyCode(given.code),
      scope: ownerKey(given.owner),
      promote: given.promoteToLatestIfHigher,
      mustExist: given.onlyIfRegistered,
    });
    const { existing, latestAdvanced } = unlessRefused(outcome, version.id, version.version);
    return { version: existing ?? version, registered: !existing, latestAdvanced };
  }

  async setLatest(id: string, version: string, opts?: ScopeOpts): Promise<void> {
    checkName("The app id", id);
    checkName("The version", version);
    const scope = parseOpts(WRITE_OPTS, opts);
    if (scope.policy) await requireVisible(this, id, scope);
    unlessRefused(await this.#writer.setLatest(id, writerKey(scope), version), id, version);
  }

  async patchOverlay(id: string, patch: OverlayPatch, opts?: ScopeOpts): Promise<LifecycleOverlay> {
    checkName("The app id", id);
    const changes = parseOverlayPatch(id, patch);
    const scope = parseOpts(WRITE_OPTS, opts);
    if (scope.policy) await requireVisible(this, id, scope);
    return unlessRefused(await this.#writer.patchOverlay(id, writerKey(scope), changes), id);
  }

  async remove(id: string, opts: RemoveOpts): Promise<number> {
    checkName("The app id", id);
    const { version, ...scope } = parseOpts(REMOVE_OPTS, opts);
    if (scope.policy) await requireVisible(this, id, scope);
    return unlessRefused(await this.#writer.remove(id, writerKey(scope), version), id, version);
  }
}

function unlessRefused<T>(outcome: T | Refusal, id: string, version?: string): T {
  if (typeof outcome === "string") throw refused(outcome as Refusal, id, version);
  return outcome;
}

/** The app as it is now. To a write, as to a read, one that the policy hides is unknown. */
export async function requireVisible(
  store: Pick<DataStore, "getLatest">,
  id: string,
  { caller, unscoped, policy }: ScopeOpts,
) {
  const app = await store.getLatest(id, { caller, unscoped, policy, fresh: true });
  if (!app) throw refused("unknown_app", id);
  return app;
}
