import { RegistryError } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";
import { MAX_BUNDLE_BYTES } from "../../loader/limits.ts";
import type { StoredCode } from "../../loader/types.ts";
import { checkName, invalidArgument, refused } from "../model/errors.ts";
import { parseOverlayPatch } from "../model/lifecycle.ts";
import { ownerKey, writerKey } from "../model/scope.ts";
import { checkVersion, copyAppData } from "../model/validate.ts";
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
    if (!isRecord(input)) throw invalidArgument("The input of putVersion", "{ version, owner? }", input);
    const scope = ownerKey(input.owner);
    const version: unknown = copyAppData("The app", input.version);
    checkVersion(version);
    const code = input.code === undefined ? undefined : copyCode(input.code);
    const outcome = await this.#writer.put({
      version,
      code,
      scope,
      promote: input.promoteToLatestIfHigher !== false,
      mustExist: input.onlyIfRegistered === true,
    });
    if (typeof outcome === "string") throw refused(outcome, version.id, version.version);
    const { existing, latestAdvanced } = outcome;
    return { version: existing ?? version, registered: !existing, latestAdvanced };
  }

  async setLatest(id: string, version: string, opts?: ScopeOpts): Promise<void> {
    checkName("version", version);
    const refusal = await this.#writer.setLatest(id, writerOf(id, opts), version);
    if (refusal) throw refused(refusal, id, version);
  }

  async patchOverlay(id: string, patch: OverlayPatch, opts?: ScopeOpts): Promise<LifecycleOverlay> {
    const outcome = await this.#writer.patchOverlay(id, writerOf(id, opts), parseOverlayPatch(id, patch));
    if (typeof outcome === "string") throw refused(outcome, id);
    return outcome;
  }

  async remove(id: string, opts: RemoveOpts): Promise<number> {
    const version = versionToRemove(opts);
    const outcome = await this.#writer.remove(id, writerOf(id, opts), version);
    if (typeof outcome === "string") throw refused(outcome, id, version);
    return outcome;
  }
}

function writerOf(id: string, opts: ScopeOpts | undefined): string {
  checkName("app id", id);
  return writerKey(opts);
}

/** `undefined` means all of them, and is given only where the caller clearly asked for that. */
export function versionToRemove(opts: RemoveOpts | undefined): string | undefined {
  const { version, allVersions } = opts ?? {};
  if ((version === undefined) === (allVersions !== true)) {
    throw new RegistryError("invalid_query", "Give exactly one of version and allVersions: true.");
  }
  if (version === undefined) return undefined;
  checkName("version", version);
  if (version === "") throw invalidArgument("The version", "a version number", version);
  return version;
}

function copyCode(code: StoredCode): StoredCode {
  if (!isRecord(code) || typeof code.bundle !== "string") throw invalidArgument("code", "stored code", code);
  if (Buffer.byteLength(code.bundle) > MAX_BUNDLE_BYTES) {
    throw new RegistryError(
      "too_large",
      `The app's bundle is larger than ${MAX_BUNDLE_BYTES / 2 ** 20} MiB.`,
    );
  }
  return Object.freeze({ ...copyAppData("The app's code", { ...code, bundle: "" }), bundle: code.bundle });
}
