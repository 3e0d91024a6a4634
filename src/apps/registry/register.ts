import { quote, refuseAs } from "../../core/errors.ts";
import { permits, policyOf } from "../model/policy.ts";
import { GLOBAL_KEY, ownerKey } from "../model/scope.ts";
import { checkSizes } from "../model/validate.ts";
import type { DataStore, PutVersionInput, RegisterOpts } from "../types.ts";
import { sameBehaviour } from "./content.ts";
import type { Imported, Importer } from "./importer.ts";

/** What a registry reads sources with, and stores them in. */
export interface Parts {
  importer: Importer;
  store: Required<DataStore>;
}

type StoreOpts = RegisterOpts & Pick<PutVersionInput, "onlyIfRegistered">;

export async function storeVersion({ store }: Parts, { version, code, warnings }: Imported, opts: StoreOpts) {
  const { owner, policy, promote: promoteToLatestIfHigher = true, onlyIfRegistered } = opts;
  opts.signal?.throwIfAborted();
  if (policy && ownerKey(owner) === GLOBAL_KEY && !permits(policyOf(policy), version.id)) {
    throw refuseAs("forbidden")(`The policy does not allow ${quote(version.id)}. Nothing was written`);
  }
  // Not in the importer, which also reloads versions that were stored before the limits.
  checkSizes(version);
  const result = await store.putVersion({ version, code, owner, onlyIfRegistered, promoteToLatestIfHigher });
  const codeChanged = !result.registered && !sameBehaviour(result.version, version);
  return { ...result, codeChanged, ...(warnings?.length ? { warnings } : {}) };
}
