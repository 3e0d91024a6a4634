import { ownCopy } from "../core/memory.ts";
import { paced } from "../core/pacer.ts";
import type { AppSummary, RegisteredApp } from "../index.ts";
import { documentsOf, type SearchDocument } from "./documents.ts";
import { Ranking } from "./ranking.ts";

export interface IndexBounds {
  maxBytes: number;
  /** For an index that holds the apps of several tenants. */
  maxTenantBytes: number;
}

interface IndexedApp {
  /** One of these two differs after any write to the app. */
  updatedAt: string;
  version: string;
  tenant: string | undefined;
  documents: SearchDocument[];
  bytes: number;
}

/** The rest of a bound is kept for apps, so that they are still found once actions no longer fit. */
const ACTIONS_SHARE = 0.8;

/** Apps as documents, for as many as fit. Changes let the event loop turn, and must not overlap. */
export class BoundedIndex {
  readonly ranking = new Ranking();
  /** The apps that did not fit whole. */
  readonly cutShort = new Set<string>();
  readonly #apps = new Map<string, IndexedApp>();
  readonly #bytesByTenant = new Map<string | undefined, number>();
  readonly #bounds: IndexBounds;

  constructor(bounds: IndexBounds) {
    this.#bounds = bounds;
  }

  ids(): Iterable<string> {
    return this.#apps.keys();
  }

  isCurrent(summary: AppSummary): boolean {
    const indexed = this.#apps.get(summary.id);
    return (
      indexed?.updatedAt === summary.updatedAt && indexed.version === summary.version && !summary.retired
    );
  }

  async add(app: RegisteredApp): Promise<void> {
    const { tenant } = app.owner;
    const indexed: IndexedApp = {
      updatedAt: app.updatedAt,
      version: ownCopy(app.latest.version),
      tenant,
      documents: [],
      bytes: 0,
    };
    this.#apps.set(app.id, indexed);
    const documents = documentsOf(app.latest);
    const addNext = () => {
      const { done, value: document } = documents.next();
      if (done) return false;
      const before = this.ranking.bytes;
      const fits = this.ranking.addWithin(document, this.#roomFor(tenant, document));
      if (fits) indexed.documents.push(document);
      else this.cutShort.add(app.id);
      this.#charge(indexed, this.ranking.bytes - before);
      return fits;
    };
    while (await paced(addNext));
  }

  async remove(id: string): Promise<void> {
    const indexed = this.#apps.get(id);
    if (!indexed) return;
    for (const document of indexed.documents) await paced(() => this.ranking.remove(document));
    this.#charge(indexed, -indexed.bytes);
    this.#apps.delete(id);
    this.cutShort.delete(id);
  }

  #roomFor(tenant: string | undefined, { action }: SearchDocument): number {
    const share = action === undefined ? 1 : ACTIONS_SHARE;
    return Math.min(
      share * this.#bounds.maxBytes - this.ranking.bytes,
      share * this.#bounds.maxTenantBytes - (this.#bytesByTenant.get(tenant) ?? 0),
    );
  }

  #charge(app: IndexedApp, bytes: number): void {
    app.bytes += bytes;
    const total = (this.#bytesByTenant.get(app.tenant) ?? 0) + bytes;
    if (total === 0) this.#bytesByTenant.delete(app.tenant);
    else this.#bytesByTenant.set(app.tenant, total);
  }
}
