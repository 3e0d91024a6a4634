import type { StoredCode } from "../../loader/types.ts";
import type { AppVersion, DataStore, RegisterOpts, RegisterResult } from "../types.ts";
import { sameBehaviour } from "./importer.ts";

export async function storeVersion(
  store: DataStore,
  { version, code }: { version: AppVersion; code: StoredCode | undefined },
  { owner, promote, onlyIfRegistered }: RegisterOpts & { onlyIfRegistered?: boolean },
): Promise<RegisterResult> {
  const result = await store.putVersion({
    version,
    code,
    owner,
    onlyIfRegistered,
    promoteToLatestIfHigher: promote !== false,
  });
  return { ...result, codeChanged: !result.registered && !sameBehaviour(result.version, version) };
}
