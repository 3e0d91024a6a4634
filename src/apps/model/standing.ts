import type { Adoption, Standing, VersionRef } from "../types.ts";
import type { Row, RowState } from "./row.ts";
import { UNSCOPED_KEY } from "./scope.ts";

/** One line of text, empty for an app that no pack has adopted. Part of the storage format. */
export function adoptionText(adoption: Adoption | undefined): string {
  return adoption ? JSON.stringify([adoption.pack, adoption.path]) : "";
}

/** An adoption leaves `updatedAtUs` as it is. lua/commit-release.lua makes the same text. */
export function stampOf({ updatedAtUs, adoption }: RowState): string {
  return `${updatedAtUs} ${adoption}`;
}

/** A `StandingsQuery` with a scope key. */
export interface Selection {
  ids: ReadonlySet<string>;
  scope: string | undefined;
  pack: string | undefined;
}

export function isSelected({ ids, scope, pack }: Selection, app: RowState): boolean {
  const isInScope = scope === app.scope || scope === UNSCOPED_KEY;
  return ids.has(app.id) || (isInScope && (pack === undefined || pack === adoptionOf(app)?.pack));
}

function adoptionOf({ adoption }: RowState): Adoption | undefined {
  if (adoption === "") return undefined;
  const [pack, path] = JSON.parse(adoption);
  return { pack, path };
}

export function standingOf(row: Row, highestFirst: readonly VersionRef[]): Standing {
  return {
    id: row.id,
    owner: row.owner,
    stamp: stampOf(row),
    latest: row.version,
    versions: highestFirst.map(({ id, version, writeId, withdrawn }) => ({
      id,
      version,
      writeId,
      ...(withdrawn && { withdrawn }),
    })),
    overlay: row.overlay,
    retired: row.retired === true,
    adoption: adoptionOf(row),
  };
}
