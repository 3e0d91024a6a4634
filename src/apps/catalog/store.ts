import { invalidQuery, quote, RegistryError, refuseAs } from "../../core/errors.ts";
import { parse, refuseExtra } from "../../core/parse.ts";
import { flag } from "../../core/schema.ts";
import {
  attributionIn,
  checkName,
  HISTORY_QUERY,
  OWN_OPTS,
  OWNER,
  PUT_VERSION_INPUT,
  parseOpts,
  parseOverlayPatch,
  REMOVE_OPTS,
  readOptsIn,
  STORED_RELEASES_QUERY,
  WRITE_OPTS,
} from "../model/arguments.ts";
import { DamagedApp, refused, unlessRefused } from "../model/errors.ts";
import { hides } from "../model/policy.ts";
import { isoTime } from "../model/row.ts";
import { GLOBAL_KEY, isUnder, ownerKey, scopeOfWriter, UNSCOPED_KEY, writerKey } from "../model/scope.ts";
import { copyContent } from "../model/version-content.ts";
import type {
  DataStore,
  HistoryItem,
  HistoryQuery,
  LifecycleOverlay,
  OverlayPatch,
  OwnerScope,
  Page,
  PutVersionInput,
  PutVersionResult,
  ReleaseDraft,
  ReleaseQuery,
  RemoveOpts,
  ScopeOpts,
  Standing,
  StandingsQuery,
  StoredRelease,
  WriteOpts,
} from "../types.ts";
import type { AppWriter, Author, Backend, Ledger } from "./backend.ts";
import { ledgerPage } from "./ledger-pages.ts";
import { StoreReads } from "./store-reads.ts";

type KeepOpenFor = <T>(write: () => Promise<T>) => Promise<T>;

/** A whole `DataStore` over a backend. Arguments are checked and refusals worded here, so all stores fail alike. */
export class CatalogStore extends StoreReads implements Required<DataStore> {
  readonly supportsOwners = true;
  readonly #writer: AppWriter;
  readonly #ledger: Ledger;
  readonly #keepOpenFor: KeepOpenFor;

  /** `keepOpenFor` runs each write, from its first read on. */
  constructor(
    backend: Backend,
    writer: AppWriter,
    ledger: Ledger,
    keepOpenFor: KeepOpenFor = (write) => write(),
  ) {
    super(backend);
    this.#writer = writer;
    this.#ledger = ledger;
    this.#keepOpenFor = keepOpenFor;
  }

  async putVersion(input: PutVersionInput, ...extra: []): Promise<PutVersionResult> {
    refuseExtra(extra.at(0));
    const given = parse(PUT_VERSION_INPUT, input, "The argument of putVersion");
    const content = copyContent(given);
    const { version } = content;
    const author = { scope: ownerKey(given.owner), ...attributionIn(given) };
    const outcome = await this.#keepOpenFor(() =>
      this.#writer.put(
        { ...content, promote: given.promoteToLatestIfHigher, mustExist: given.onlyIfRegistered },
        author,
      ),
    );
    const { existing, latestAdvanced } = unlessRefused(outcome, version.id, version.version);
    return { version: existing ?? version, registered: !existing, latestAdvanced };
  }

  async setLatest(id: string, version: string, opts?: WriteOpts): Promise<void> {
    checkName("The version", version);
    const outcome = await this.#change(id, parseOpts(WRITE_OPTS, opts), (author) =>
      this.#writer.setLatest(id, author, version),
    );
    unlessRefused(outcome, id, version);
  }

  async setWithdrawn(id: string, version: string, withdrawn: boolean, opts?: WriteOpts): Promise<void> {
    checkName("The version", version);
    parse(flag, withdrawn, "withdrawn");
    const outcome = await this.#change(id, parseOpts(WRITE_OPTS, opts), (author) =>
      this.#writer.setWithdrawn(id, author, version, withdrawn),
    );
    if (outcome !== "is_latest") return unlessRefused(outcome, id, version);
    throw new RegistryError(
      "version_conflict",
      `${quote(id)} ${version} is the latest version, which cannot be withdrawn. Set another as the latest first.`,
    );
  }

  async patchOverlay(id: string, patch: OverlayPatch, opts?: WriteOpts): Promise<LifecycleOverlay> {
    const changes = parseOverlayPatch(id, patch);
    const outcome = await this.#change(id, parseOpts(WRITE_OPTS, opts), (author) =>
      this.#writer.patchOverlay(id, author, changes),
    );
    return unlessRefused(outcome, id);
  }

  async remove(id: string, opts: RemoveOpts, ...extra: []): Promise<number> {
    refuseExtra(extra.at(0));
    const { version, ...scope } = parseOpts(REMOVE_OPTS, opts);
    const outcome = await this.#change(id, scope, (author) => this.#writer.remove(id, author, version));
    return unlessRefused(outcome, id, version);
  }

  /** App by app, so one that fails midway is simply called again. */
  async removeOwner(given: OwnerScope, opts?: WriteOpts): Promise<number> {
    const owner = ownerKey(parse(OWNER, given, "The owner"));
    if (owner === GLOBAL_KEY) throw invalidQuery("The owner to remove needs a tenant");
    const author = authorOf(parseOpts(WRITE_OPTS, opts));
    if (author.scope !== GLOBAL_KEY && author.scope !== UNSCOPED_KEY && !isUnder(owner, author.scope)) {
      throw refuseAs("forbidden")("Only the operator, that owner or its tenant may remove an owner");
    }
    return this.#keepOpenFor(async () => {
      const removed = new Set<string>();
      for (let before = -1; removed.size > before; ) {
        before = removed.size;
        const removals = (await this.#ledger.appsUnder(owner)).map(async ({ id, scope }) => {
          if (typeof (await this.#writer.remove(id, { scope }, undefined)) === "number") removed.add(id);
        });
        await Promise.all(removals);
      }
      await this.#ledger.forget(owner, author);
      return removed.size;
    });
  }

  async history(given: HistoryQuery = {}, opts?: ScopeOpts): Promise<Page<HistoryItem>> {
    const query = parse(HISTORY_QUERY, given, "The query");
    const { policy, ...caller } = parseOpts(OWN_OPTS, opts);
    const scope = caller.unscoped ? undefined : writerKey(caller);
    const page = await ledgerPage(
      query,
      (before, limit) => this.#ledger.history({ scope, before, limit }, query.id),
      (item) =>
        !!item.value &&
        (scope ?? item.scope) === item.scope &&
        !hides(policy, item.scope, item.value.id ?? ""),
    );
    return { ...page, items: page.items.map(({ value }) => value as HistoryItem) };
  }

  readStandings({ ids = [], scope, pack }: StandingsQuery): Promise<Standing[]> {
    return this.#ledger.standings({ ids: new Set(ids), scope: scope && writerKey(scope), pack });
  }

  async commitRelease(draft: ReleaseDraft): Promise<{ id?: number; at: string } | undefined> {
    async function* contents() {
      for await (const content of draft.contents) yield copyContent(content);
    }
    const author = { scope: writerKey(draft.scope), ...attributionIn(draft) };
    const landed = await this.#keepOpenFor(() =>
      this.#ledger.commit({ ...draft, contents: contents() }, author),
    );
    return landed && { ...(landed.id && { id: landed.id }), at: isoTime(landed.atUs) };
  }

  async listReleases(given: ReleaseQuery = {}, opts?: ScopeOpts): Promise<Page<StoredRelease>> {
    const { id, own, ...query } = parse(STORED_RELEASES_QUERY, given, "The query");
    const caller = parseOpts(OWN_OPTS, opts);
    const scope = caller.unscoped && !own ? undefined : writerKey(caller);
    const read = (before: number, limit: number) => this.#ledger.releases({ scope, before, limit });
    const page = id
      ? { items: (await read(id + 1, 1)).filter(({ number }) => number === id) }
      : await ledgerPage(query, read);
    const items = page.items.map(({ number, scope, value }) => ({
      id: number,
      at: isoTime(value.atUs),
      scope: scopeOfWriter(scope),
      record: value.record,
    }));
    return { ...page, items };
  }

  #change<T>(id: string, opts: WriteOpts, write: (author: Author) => Promise<T>): Promise<T> {
    checkName("The app id", id);
    return this.#keepOpenFor(async () => {
      // Only an app that may be seen shows as damaged, and it must stay removable.
      if (opts.policy)
        await requireVisible(this, id, opts).catch((error) => {
          if (!(error instanceof DamagedApp)) throw error;
        });
      return write(authorOf(opts));
    });
  }
}

function authorOf(opts: WriteOpts): Author {
  return { scope: writerKey(opts), ...attributionIn(opts) };
}

/** The app as it is now. To a write, as to a read, one that the policy hides is unknown. */
export async function requireVisible(store: Pick<DataStore, "getLatest">, id: string, scope: ScopeOpts) {
  const app = await store.getLatest(id, { ...readOptsIn(scope), fresh: true });
  if (!app) throw refused("unknown_app", id);
  return app;
}
