import { RegistryError } from "../../core/errors.ts";
import type { PackOpts } from "../types.ts";

/** An `onProgress` for a caller who is waiting: in an outage, each remaining entry would take the whole timeout. */
export const stopOnOutage: Required<PackOpts>["onProgress"] = ({ done, total, entry }) => {
  if (entry.ok || entry.error.code !== "unavailable") return;
  throw new RegistryError("unavailable", `Stopped at entry ${done} of ${total}. ${entry.error.message}`);
};
