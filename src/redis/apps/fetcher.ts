import type { Found } from "../../apps/catalog/tier.ts";
import { VersionList } from "../../apps/catalog/version-list.ts";
import { isAppId } from "../../apps/model/lifecycle.ts";
import type { Row } from "../../apps/model/row.ts";
import type { Order } from "../../apps/query/order.ts";
import type { AppVersion, VersionRef } from "../../apps/types.ts";
import { forEachPaced } from "../../core/pacer.ts";
import type { StoredCode } from "../../loader/types.ts";
import { Damage } from "../errors.ts";
import { decodeBody, decodeCode, decodeRow, orderBoundAfter, refOfVersionMember } from "../format/apps.ts";
import { type AppKeys, appKeys } from "../format/keys.ts";
import type { Connection } from "../transport/connection.ts";

/** Keeps each script, and the decoding of its reply, to a few milliseconds. */
export const ROWS_AT_ONCE = 200;
/** A full page of bodies comes in one round trip. */
const BODIES_AT_ONCE = 200;

type Records = (Buffer | null)[];

/**
 * Reads the app registry's records from Redis and decodes them. It keeps nothing, and never asks for a
 * malformed id, which could name a key's placeholder.
 */
export class Fetcher {
  readonly #connection: Connection;
  readonly #keys: AppKeys;

  constructor(connection: Connection, namespace: string) {
    this.#connection = connection;
    this.#keys = appKeys(namespace);
  }

  async findRow(id: string, withBody: boolean): Promise<Found> {
    if (!isAppId(id)) return { rows: [] };
    const { rows, byName, bodies } = this.#keys;
    const keys = withBody ? [rows, byName, bodies] : [rows, byName];
    const { values } = await this.#connection.read<[Records, Buffer | null]>("get-rows", keys, [id]);
    const [[record], body] = values;
    if (!record) return { rows: [] };
    const row = decodeRow(record, id);
    return { rows: [row], latest: body ? decodeBody(body, row) : undefined };
  }

  /** Those that exist, in the order given. */
  async rows(ids: readonly string[]): Promise<Row[]> {
    const keys = [this.#keys.rows, this.#keys.byName];
    const rows: Row[] = [];
    for (const slice of slices(ids.filter(isAppId), ROWS_AT_ONCE)) {
      const { values } = await this.#connection.read<[Records]>("get-rows", keys, slice);
      for (const [index, record] of values[0].entries())
        if (record) rows.push(decodeRow(record, slice[index]));
    }
    return rows;
  }

  /** Up to `limit` rows of each scope that follow `after` in `order`, all as of `tip`. */
  async ranges(scopes: readonly string[], order: Order, after: string | undefined, limit: number) {
    const { rows, byName, byRecency } = this.#keys;
    const start = after === undefined ? "" : orderBoundAfter(order, after);
    const { tip, values } = await this.#connection.read<[Buffer, ...Records[]]>(
      "get-range",
      [rows, order.byName ? byName : byRecency],
      [order.descending ? "1" : "", start, String(limit), ...scopes],
    );
    const [apps, ...records] = values;
    const ranges = records.map((range) => range.map((record) => decodeRow(record)));
    return { tip, apps: Number(String(apps)), ranges };
  }

  /** The app's current row, with all its versions or just `only`. */
  async findVersions(id: string, only = ""): Promise<Found> {
    if (!isAppId(id)) return { rows: [] };
    const { rows, byName, versions, versionOrder } = this.#keys;
    const keys = [rows, byName, versions, versionOrder];
    const [record, members] = (await this.#connection.read("get-versions", keys, [id, only])).values;
    if (!record) return { rows: [] };
    // Only the whole list, checked against the row, shows that a version is absent rather than lost.
    if (!members) return this.findVersions(id);
    const row = decodeRow(record, id);
    const lines = members.toString("latin1").split("\n");
    const refs = lines.map((member) => refOfVersionMember(id, member));
    const hasLatest = refs.some(({ version, writeId }) => version === row.version && writeId === row.writeId);
    if (!only && !(hasLatest && refs.length === row.versionCount)) {
      throw new Damage(`the versions of ${id} do not match its row`);
    }
    return { rows: [row], versions: new VersionList(row, refs) };
  }

  /** `onBody` sees each body as soon as it is decoded. */
  async bodies(
    refs: readonly VersionRef[],
    onBody?: (ref: VersionRef, body: AppVersion) => void,
  ): Promise<(AppVersion | undefined)[]> {
    const bodies: (AppVersion | undefined)[] = [];
    for (const slice of slices(refs, BODIES_AT_ONCE)) {
      const writeIds = slice.map(({ writeId }) => writeId);
      const records = await this.#connection.command((client) =>
        client.hmgetBuffer(this.#keys.bodies, ...writeIds),
      );
      await forEachPaced(slice.entries(), ([index, ref]) => {
        const record = records[index];
        const body = record ? decodeBody(record, ref) : undefined;
        if (body) onBody?.(ref, body);
        bodies.push(body);
      });
    }
    return bodies;
  }

  async code(ref: VersionRef): Promise<StoredCode | undefined> {
    const record = await this.#connection.command((client) =>
      client.hgetBuffer(this.#keys.code, ref.writeId),
    );
    return record ? decodeCode(record, ref) : undefined;
  }
}

function* slices<T>(items: readonly T[], length: number): Generator<T[]> {
  for (let start = 0; start < items.length; start += length) yield items.slice(start, start + length);
}
