import type { DamagedRow, Found } from "../../apps/catalog/tier.ts";
import { VersionList } from "../../apps/catalog/version-list.ts";
import { DamagedApp } from "../../apps/model/errors.ts";
import { isAppId } from "../../apps/model/lifecycle.ts";
import { type Row, versionSummaryOf } from "../../apps/model/row.ts";
import { ownerOfKey } from "../../apps/model/scope.ts";
import { type Order, positionOf } from "../../apps/query/order.ts";
import type { AppVersion, VersionRef, VersionSummary } from "../../apps/types.ts";
import { forEachPaced } from "../../core/pacer.ts";
import { slices } from "../../core/slices.ts";
import type { Icon, StoredCode } from "../../loader/types.ts";
import { Damage, ifSound } from "../errors.ts";
import { decodeCode, decodeIcon, decodeRow, decodeVersionRecord, decodeVersions } from "../format/apps.ts";
import { decodeBody, type Weigh } from "../format/body.ts";
import { type AppKeys, appKeys } from "../format/keys.ts";
import { idOfOrderMember, orderBoundAfter, positionOfOrderMember, versionPrefix } from "../format/members.ts";
import { storedBytes } from "../format/write-id.ts";
import type { StoreSettings } from "../options.ts";
import type { Connection } from "../transport/connection.ts";
import type { Link } from "../transport/link.ts";
import { SendWindow } from "../transport/window.ts";
import { ORDER_KEYS, scopeIn, Tracer } from "./traces.ts";

/** Keeps each script, and the decoding of its reply, to a few milliseconds. */
export const ROWS_AT_ONCE = 200;
/** Enough to fill a fast and distant link. Redis holds each reply in memory until it is sent. */
const MAX_BYTES_IN_FLIGHT = 2 ** 21;
/** A record of this size would hold up those behind it. */
const LARGE_BYTES = 256 * 1024;
/** For those that are read for a few fields, and let go. */
const PASSING_BODIES_AT_ONCE = 10;

interface TransferLane {
  link: Link;
  window: SendWindow;
}

type Records = (Buffer | null)[];

/** One member of an order. It has no row if that is damaged, or belongs elsewhere. */
interface Placed {
  position: string;
  row: Row | undefined;
  id: string;
}

/**
 * Reads the app registry's records from Redis and decodes them. It keeps nothing, and never asks for a
 * malformed id, which could name a key's placeholder.
 */
export class Fetcher {
  readonly tracer: Tracer;
  readonly #connection: Connection;
  readonly #keys: AppKeys;
  readonly #lanes: Record<"small" | "large", TransferLane>;
  /** As lua/includes/app-read.lua takes them. */
  readonly readKeys: string[];

  constructor(connection: Connection, { namespace, cached }: StoreSettings) {
    const laneOn = (link: Link) => ({ link, window: new SendWindow(MAX_BYTES_IN_FLIGHT) });
    this.#lanes = {
      small: laneOn(cached ? connection.openLink() : connection.mainLink),
      large: laneOn(connection.openLink()),
    };
    this.#connection = connection;
    this.#keys = appKeys(namespace);
    this.readKeys = [this.#keys.rows, this.#keys.versionOrder, this.#keys.toSweep];
    this.tracer = new Tracer(connection, this.#keys);
  }

  report(error: Error): void {
    this.#connection.alerts.raise(error);
  }

  async findRow(id: string, withBody: boolean): Promise<Found> {
    if (!isAppId(id)) return { rows: [] };
    const keys = withBody ? [...this.readKeys, this.#keys.bodies] : this.readKeys;
    const { values } = await this.#connection.read<[Records, Buffer | null]>("get-rows", keys, [id]);
    const [[record], body] = values;
    if (!record) return { rows: [] };
    const row = ifSound(() => decodeRow(record, id));
    if (!row) return { rows: [], damaged: await this.damagedRows([id]) };
    return { rows: [row], latest: body ? ifSound(() => decodeBody(body, row)) : undefined };
  }

  /** Those that exist, in the order given: in slices, each as of its `tip`. */
  async *rows(ids: readonly string[]) {
    for (const slice of slices(ids.filter(isAppId), ROWS_AT_ONCE)) {
      const { tip, values } = await this.#connection.read<[Records]>("get-rows", this.readKeys, slice);
      const rows: Row[] = [];
      const unreadable: string[] = [];
      for (const [index, id] of slice.entries()) {
        const record = values[0][index];
        const row = record && ifSound(() => decodeRow(record, id));
        if (row) rows.push(row);
        else if (record) unreadable.push(id);
      }
      yield { tip, rows, unreadable };
    }
  }

  /** Reports these apps, and finds out who may know of them. */
  async damagedRows(ids: readonly string[]): Promise<DamagedRow[]> {
    if (ids.length === 0) return [];
    for (const id of ids) this.report(new DamagedApp(id));
    const traces = await this.tracer.read(ORDER_KEYS, ids.length === 1 ? ids[0] : undefined);
    return ids.map((id) => ({ id, owner: ownerOfKey(scopeIn(traces.get(id))) }));
  }

  /** Up to `limit` members of each scope that follow `after` in `order`, all as of `tip`. */
  async ranges(scopes: readonly string[], order: Order, after: string | undefined, limit: number) {
    const key = order.byName ? this.#keys.byName : this.#keys.byRecency;
    const start = after === undefined ? "" : orderBoundAfter(order, after);
    const { tip, values } = await this.#connection.read<[number, number, ...[Buffer[], Records][]]>(
      "get-range",
      [...this.readKeys, key],
      [order.descending ? "1" : "", start, String(limit), ...scopes],
    );
    const [apps, memberCount, ...found] = values;
    // An order holds each app twice.
    if (memberCount !== 2 * apps)
      this.report(new Damage("an app has lost its row, or its place in an order"));
    const ranges = found.map(([members, records]) =>
      members.map((member, index) => this.#place(member, records[index] ?? null, order)),
    );
    return { tip, apps, ranges };
  }

  /** The app's current row, with all its versions or just `only`. */
  async findVersions(id: string, only = ""): Promise<Found> {
    if (!isAppId(id)) return { rows: [] };
    const keys = [...this.readKeys, this.#keys.versions];
    const [record, members] = (await this.#connection.read("get-versions", keys, [id, only])).values;
    if (!record) return { rows: [] };
    // Only the whole list, checked against the row, shows that a version is absent rather than lost.
    if (only && !members) return this.findVersions(id);
    const found = decodeVersions(id, record, members, only !== "");
    return found
      ? { rows: [found.row], versions: new VersionList(found.row, found.refs) }
      : { rows: [], damaged: await this.damagedRows([id]) };
  }

  /** By write id. A version that is gone or damaged is left out. */
  async versionSummaries(row: Row, refs: readonly VersionRef[]): Promise<Map<string, VersionSummary>> {
    const summaries = new Map<string, VersionSummary>();
    const prefix = versionPrefix(row.id, row.registeredAtUs);
    for (const slice of slices(refs, ROWS_AT_ONCE)) {
      const fields = slice.map(({ version }) => prefix + version);
      for (const record of await this.#fields("versions", fields)) {
        const stored = ifSound(() => decodeVersionRecord(record));
        if (stored?.summary) summaries.set(stored.writeId, stored.summary);
      }
    }
    // The records of format 1 have none.
    const lacking = refs.filter(({ writeId }) => !summaries.has(writeId));
    for (const slice of slices(lacking, PASSING_BODIES_AT_ONCE)) {
      for (const [index, body] of (await this.bodies(slice)).entries())
        if (body)
          summaries.set((slice[index] as VersionRef).writeId, structuredClone(versionSummaryOf(body)));
    }
    return summaries;
  }

  /** `undefined` for one that is gone or damaged. With `weigherOf`, they are for a cache. */
  async bodies(
    refs: readonly VersionRef[],
    weigherOf?: (ref: VersionRef) => Weigh,
  ): Promise<(AppVersion | undefined)[]> {
    const bodies: (AppVersion | undefined)[] = [];
    for (const slice of slices(refs, MAX_BYTES_IN_FLIGHT, ({ writeId }) => storedBytes(writeId, "bodies"))) {
      const records = await this.#content(
        "bodies",
        slice.map(({ writeId }) => writeId),
      );
      await forEachPaced(slice.entries(), ([index, ref]) => {
        const record = records[index];
        bodies.push(record ? ifSound(() => decodeBody(record, ref, weigherOf?.(ref))) : undefined);
      });
    }
    return bodies;
  }

  async code(ref: VersionRef): Promise<StoredCode | undefined> {
    const [record] = await this.#content("code", [ref.writeId]);
    try {
      return record ? await decodeCode(record, ref) : undefined;
    } catch (error) {
      if (!(error instanceof Damage)) throw error;
      const damage = new DamagedApp(ref.id, ref.version);
      this.report(damage);
      throw damage;
    }
  }

  async icon(digest: string): Promise<Icon | undefined> {
    const [record] = await this.#content("icons", [digest]);
    return record ? decodeIcon(record, digest) : undefined;
  }

  releasedAtUs(): number {
    return this.#connection.tip.releasedAtUs;
  }

  /** Content travels apart from syncs, and large records apart from small. */
  async #content(name: "bodies" | "code" | "icons", writeIds: string[]): Promise<Records> {
    const bytes = writeIds.reduce((sum, writeId) => sum + storedBytes(writeId, name), 0);
    const { link, window } = this.#lanes[bytes / writeIds.length > LARGE_BYTES ? "large" : "small"];
    const records = await window.run(bytes, () =>
      link.call((client) => client.hmgetBuffer(this.#keys[name], ...writeIds), this.#connection.timeoutMs, {
        lastsWhileBytesArrive: true,
      }),
    );
    if (!records.includes(null) || link === this.#connection.mainLink) return records;
    // Only the link that syncs is known to lead to the primary.
    const found = await this.#fields(
      name,
      writeIds.filter((_, index) => !records[index]),
    );
    if (found.some(Boolean)) link.replaceSocket();
    return records.map((record) => record ?? found.shift() ?? null);
  }

  #fields(name: keyof AppKeys, fields: string[]): Promise<Records> {
    return this.#connection.command((client) => client.hmgetBuffer(this.#keys[name], ...fields));
  }

  #place(member: Buffer, record: Buffer | null, { byName }: Order): Placed {
    const position = positionOfOrderMember(member, byName);
    const row = ifSound(() => decodeRow(record));
    if (row && positionOf(row, byName) === position) return { position, row, id: row.id };
    const id = idOfOrderMember(member.toString());
    this.report(new DamagedApp(id));
    return { position, row: undefined, id };
  }
}
