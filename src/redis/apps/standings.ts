import { DamagedApp } from "../../apps/model/errors.ts";
import { isAppId } from "../../apps/model/lifecycle.ts";
import { isSelected, type Selection, standingOf } from "../../apps/model/standing.ts";
import { NAME_ORDER } from "../../apps/query/order.ts";
import type { Standing } from "../../apps/types.ts";
import { slices } from "../../core/slices.ts";
import { unavailable } from "../errors.ts";
import { decodeVersions } from "../format/apps.ts";
import type { LogPoint } from "../format/log.ts";
import type { Connection } from "../transport/connection.ts";
import { type Fetcher, ROWS_AT_ONCE } from "./fetcher.ts";

const MAX_ATTEMPTS = 5;

type StoredApp = [id: Buffer, row: Buffer | null, members?: Buffer];

/** In slices, and yet as of one moment: each slice also brings the apps that have changed since the last. */
export async function readStandings(
  connection: Connection,
  fetcher: Fetcher,
  selection: Selection,
): Promise<Standing[]> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    // Invariant: each is as of `point`.
    const standings = new Map<string, Standing>();
    let point: LogPoint | undefined;
    let hasDiverged = false;
    for await (const ids of idsOf(fetcher, selection)) {
      const since = point ? [String(point.revision), point.hash] : ["", ""];
      const { status, tip, values } = await connection.read<[StoredApp[]]>(
        "get-standings",
        fetcher.readKeys,
        [...since, ...ids],
      );
      hasDiverged = status === "diverged";
      if (hasDiverged) break;
      for (const [idBytes, record, members] of values[0]) {
        const id = String(idBytes);
        const found = record && decodeVersions(id, record, members);
        if (record && !found && (ids.includes(id) || standings.has(id))) throw new DamagedApp(id);
        if (found && isSelected(selection, found.row)) standings.set(id, standingOf(found.row, found.refs));
        else standings.delete(id);
      }
      point = tip;
    }
    if (!hasDiverged) return [...standings.values()];
  }
  throw unavailable("the registry changed too much while it was read");
}

/** The first slice comes before the scan and the last after it, so that no app can slip past in between. */
async function* idsOf(fetcher: Fetcher, selection: Selection): AsyncGenerator<string[]> {
  const named = [...selection.ids].filter(isAppId);
  yield* named.length > 0 ? slices(named, ROWS_AT_ONCE) : [[]];
  if (selection.scope === undefined) return;
  let after: string | undefined;
  do {
    const members = (await fetcher.ranges([selection.scope], NAME_ORDER, after, ROWS_AT_ONCE)).ranges.flat();
    // Whose a damaged row was cannot be told, and it must not stop the deploy of another pack.
    const selected = members.filter(({ row }) =>
      row ? isSelected(selection, row) : selection.pack === undefined,
    );
    yield selected.map(({ id }) => id).filter((id) => !selection.ids.has(id));
    after = members[ROWS_AT_ONCE - 1]?.position;
  } while (after !== undefined);
}
