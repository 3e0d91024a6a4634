import { quote, RegistryError, refuseAs } from "../../core/errors.ts";
import { attributionIn } from "../model/arguments.ts";
import { asStored } from "../model/icons.ts";
import { hides } from "../model/policy.ts";
import { GLOBAL_KEY, ownerKey } from "../model/scope.ts";
import { checkSizes } from "../model/validate.ts";
import type { DataStore, PutVersionInput, RegisterOpts, VersionContent } from "../types.ts";
import { sameBehaviour } from "./content.ts";
import type { Imported, Importer } from "./importer.ts";

/** What a registry reads sources with, and stores them in. */
export interface Parts {
  importer: Importer;
  store: Required<DataStore>;
  reservedPrefixes: readonly string[];
}

type StoreOpts = RegisterOpts & Pick<PutVersionInput, "onlyIfRegistered">;

export function checkMayHave(
  { reservedPrefixes }: Parts,
  id: string,
  { owner, policy }: Pick<RegisterOpts, "owner" | "policy">,
): void {
  const forbidden = refuseAs("forbidden");
  const scope = ownerKey(owner);
  if (hides(policy, scope, id))
    throw forbidden(`The policy does not allow ${quote(id)}. Nothing was written`);
  const prefix = scope === GLOBAL_KEY ? undefined : reservedPrefixes.find((each) => id.startsWith(each));
  if (prefix)
    throw forbidden(
      `Ids that start with ${quote(prefix)} are for global apps. Nothing was written. Choose another id`,
    );
}

/** What is to be stored of an app that has been read, if this owner may store it. */
export function contentOf(
  parts: Parts,
  { version, code, icons }: Imported,
  opts: Pick<RegisterOpts, "owner" | "policy">,
): VersionContent {
  checkMayHave(parts, version.id, opts);
  // Not in the importer, which also reloads versions that were stored before the limits.
  checkSizes(version);
  const stored = asStored(version, icons);
  return { version: stored, code, ...(stored.iconDigests && { icons }) };
}

export async function storeVersion(parts: Parts, imported: Imported, opts: StoreOpts) {
  const { owner, promote: promoteToLatestIfHigher = true, onlyIfRegistered } = opts;
  opts.signal?.throwIfAborted();
  const content = contentOf(parts, imported, opts);
  const result = await parts.store.putVersion({
    ...content,
    owner,
    onlyIfRegistered,
    promoteToLatestIfHigher,
    ...attributionIn(opts),
  });
  const { id, version, sourceVersion } = result.version;
  const codeChanged = !result.registered && !sameBehaviour(result.version, content.version);
  // The RFC would call it unchanged, but the author has never seen what a refresh stored under this number.
  if (codeChanged && sourceVersion !== undefined && content.version.sourceVersion === undefined) {
    throw new RegistryError(
      "version_conflict",
      `${quote(id)} ${version} holds other code, which a refresh of ${sourceVersion} stored. Nothing was written. Deploy or refresh the app to make this code the latest.`,
    );
  }
  const { warnings } = imported;
  return { ...result, codeChanged, ...(warnings?.length ? { warnings } : {}) };
}
