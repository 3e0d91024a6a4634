import { mkdtempSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Makes a signal end the process through `exit`, whose listeners clean up. */
export function exitOnSignal(): void {
  for (const name of STOP_SIGNALS) process.on(name, () => process.exit(128 + constants.signals[name]));
}

/** For a command that runs until it is stopped: the first signal asks it to end, and a second ends it at once. */
export function stopSignal(): AbortSignal {
  const stopping = new AbortController();
  for (const name of STOP_SIGNALS) process.on(name, () => stopping.abort());
  stopping.signal.addEventListener("abort", exitOnSignal);
  return stopping.signal;
}

/** An exit skips the registry's own clean-up, so downloads go into one folder that the exit removes. */
export function removeDownloadsOnExit(): void {
  let folder: string;
  try {
    folder = mkdtempSync(join(tmpdir(), "hotshelf-"));
  } catch {
    // A local source needs no folder, and a download reports this failure itself.
    return;
  }
  process.env.TMPDIR = folder;
  process.env.TEMP = folder;
  const remove = () => rmSync(folder, { recursive: true, force: true });
  process.once("exit", () => {
    try {
      remove();
    } catch {
      // A file that was being unpacked appeared behind the first pass. No new one can be started now.
      remove();
    }
  });
}
