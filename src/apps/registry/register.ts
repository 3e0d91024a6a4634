import { quote, RegistryError } from "../../core/errors.ts";
import type { StoredCode } from "../../loader/types.ts";
import { permits, policyOf } from "../model/policy.ts";
import { GLOBAL_KEY, ownerKey } from "../model/scope.ts";
import type { AppVersion, DataStore, RegisterOpts, RegisterResult } from "../types.ts";
import { sameBehaviour } from "./importer.ts";

export async function storeVersion(
  store: DataStore,
  { version, code }: { version: AppVersion; code: StoredCode | undefined },
  { owner, policy, promote, onlyIfRegistered }: RegisterOpts & { onlyIfRegistered?: boolean },
): Promise<RegisterResult> {
  if (policy && ownerKey(owner) === GLOBAL_KEY && !permits(policyOf(policy), version.id)) {
    throw new RegistryError(
      "forbidden",
      `The policy does not allow ${quote(version.id)}. Nothing was written.`,
    );
  }
  const result = await store.putVersion({
    version,
    code,
    owner,
    onlyIfRegistered,
    promoteToLatestIfHigher: promote !== false,
  });
  return { ...result, codeChanged: !result.registered && !sameBehaviour(result.version, version) };
}
