import { setTimeout as sleep } from "node:timers/promises";
import { randomId } from "../../core/random-id.ts";
import type { Turn } from "../../entries/history/store.ts";
import { isStorageError } from "../errors.ts";
import type { Connection } from "../transport/connection.ts";

/**
 * A writer asks again after this long for each one ahead of it. Until the next in line has asked, anyone may
 * commit, so the pause leaves Redis to the last holder, and not idle.
 */
const PAUSE_PER_WRITER_MS = 8;

/** Waits in the line that lua/entries-turn.lua keeps. */
export async function takeTurn(
  connection: Connection,
  keys: readonly string[],
  holdMs: number,
): Promise<Turn> {
  const id = randomId();
  const ask = (forMs: number) =>
    connection.read<[number]>("entries-turn", keys, [id, `${Math.ceil(forMs)}`, `${PAUSE_PER_WRITER_MS}`]);
  try {
    for (;;) {
      const [pauseMs] = (await ask(holdMs)).values;
      if (pauseMs === 0) break;
      await sleep(pauseMs);
    }
  } catch (error) {
    // The commit will meet the same refusal, and explains it better.
    if (!isStorageError(error)) throw error;
  }
  return { id, end: async () => void (await ask(0).catch(() => {})) };
}
