import type { Row } from "../model/row.ts";
import { VersionTable } from "../model/version-table.ts";
import { canSee, type Viewer } from "../model/viewer.ts";
import type { Query } from "../query/query.ts";
import type { Tally } from "../query/tally.ts";
import type { LocalCatalog } from "./local-catalog.ts";

/** The part of a `RowSource` that is the same wherever all rows are in a local index. */
export abstract class LocalSource {
  protected abstract readonly catalog: LocalCatalog;

  /** `row` or a newer one, with its version table; `undefined` if the app is gone. */
  protected abstract loadVersions(row: Row): Promise<Row | undefined>;

  async row(id: string): Promise<Row | undefined> {
    return this.catalog.index.table.get(id);
  }

  async select(query: Query): Promise<Row[]> {
    return this.catalog.index.selectRows(query);
  }

  async count(query: Query): Promise<Tally> {
    return this.catalog.index.count(query);
  }

  async rowWithVersions(id: string, viewer: Viewer): Promise<Row | undefined> {
    const row = this.catalog.index.table.get(id);
    if (!row || !canSee(viewer, row)) return undefined;
    if (row.versionCount === 1) row.versions ??= new VersionTable([row]);
    const loaded = row.versions ? row : await this.loadVersions(row);
    return loaded && canSee(viewer, loaded) ? loaded : undefined;
  }
}
