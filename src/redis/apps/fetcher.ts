import { bytesOf } from "../../apps/model/position.ts";
import type { Row } from "../../apps/model/row.ts";
import type { Order } from "../../apps/query/order.ts";
import type { AppVersion, VersionRef } from "../../apps/types.ts";
import { deepFreeze } from "../../core/json.ts";
import { Pacer } from "../../core/pacer.ts";
import type { StoredCode } from "../../loader/types.ts";
import { decode } from "../codec.ts";
import type { Connection } from "../connection.ts";
import { damaged } from "../errors.ts";
import type { Position } from "../scripts.ts";
import { type AppKeys, appKeys } from "./keys.ts";
import { decodeBody, decodeRow, decodeVersionTable } from "./records.ts";

/** Keeps each script, and the decoding of its reply, to a few milliseconds. */
export const ROWS_AT_ONCE = 200;
/** A full page of bodies comes in one round trip. */
const BODIES_AT_ONCE = 200;

type Records = (Buffer | null)[];

/** Reads the app registry's records from Redis and decodes them. It keeps nothing. */
export class Fetcher {
  readonly #connection: Connection;
  readonly #keys: AppKeys;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#keys = appKeys(connection);
  }

  /** With `withBody`, the row comes with its `app`. */
  async row(id: string, withBody: boolean): Promise<Row | undefined> {
    const { rows, byName, bodies } = this.#keys;
    const keys = withBody ? [rows, byName, bodies] : [rows, byName];
    const { values } = await this.#connection.read<[Records, Buffer | null]>("get-rows", keys, [id]);
    const [[record], body] = values;
    if (!record) return undefined;
    const row = decodeRow(record, id);
    if (body) row.app = row.withBody(decodeBody(body, row));
    return row;
  }

  /** Those that exist, in the order given. */
  async rows(ids: readonly string[]): Promise<Row[]> {
    const keys = [this.#keys.rows, this.#keys.byName];
    const rows: Row[] = [];
    for (const slice of slices(ids, ROWS_AT_ONCE)) {
      const { values } = await this.#connection.read<[Records]>("get-rows", keys, slice);
      for (const [index, id] of slice.entries()) {
        const record = values[0][index];
        if (record) rows.push(decodeRow(record, id));
      }
    }
    return rows;
  }

  /** Up to `limit` rows of each scope that follow `after` in `order`, all as of `head`. */
  async ranges(
    scopes: readonly string[],
    order: Order,
    after: string | undefined,
    limit: number,
  ): Promise<{ head: Position; apps: number; ranges: Row[][] }> {
    const { rows, byName, byRecency } = this.#keys;
    const { head, values } = await this.#connection.read<[Buffer, ...Records[]]>(
      "get-range",
      [rows, order.byName ? byName : byRecency],
      [
        order.descending ? "1" : "",
        after === undefined ? "" : boundAfter(order, after),
        String(limit),
        ...scopes,
      ],
    );
    const [apps, ...ranges] = values;
    return {
      head,
      apps: Number(String(apps)),
      ranges: ranges.map((range) => range.map((record) => decodeRow(record))),
    };
  }

  /** The app's current row, with all its `versions` or just `only`. */
  async rowWithVersions(id: string, only = ""): Promise<Row | undefined> {
    const { rows, byName, versions, versionOrder } = this.#keys;
    const { values } = await this.#connection.read(
      "get-versions",
      [rows, byName, versions, versionOrder],
      [id, only],
    );
    const [record, lines] = values;
    if (!record) return undefined;
    // Only the whole table, checked against the row, shows that a version is absent rather than lost.
    if (!lines) return this.rowWithVersions(id);
    const row = decodeRow(record, id);
    row.versions = decodeVersionTable(id, lines);
    if (
      !only &&
      (row.versions.highestFirst.length !== row.versionCount ||
        row.versions.get(row.version)?.writeId !== row.writeId)
    ) {
      throw damaged(`the versions of ${id} do not match its row`);
    }
    return row;
  }

  /** `adopt` sees each body with its encoded size, as soon as it is decoded. */
  async bodies(
    refs: readonly VersionRef[],
    adopt?: (ref: VersionRef, body: AppVersion, bytes: number) => void,
  ): Promise<(AppVersion | undefined)[]> {
    const bodies: (AppVersion | undefined)[] = [];
    for (const slice of slices(refs, BODIES_AT_ONCE)) {
      const writeIds = slice.map(({ writeId }) => writeId);
      const records = await this.#connection.command((client) =>
        client.hmgetBuffer(this.#keys.bodies, ...writeIds),
      );
      const pacer = new Pacer();
      for (const [index, ref] of slice.entries()) {
        if (pacer.due) await pacer.pause();
        const record = records[index];
        const body = record ? decodeBody(record, ref) : undefined;
        if (record && body) adopt?.(ref, body, record.length);
        bodies.push(body);
      }
    }
    return bodies;
  }

  async code({ id, version, writeId }: VersionRef): Promise<StoredCode | undefined> {
    const record = await this.#connection.command((client) => client.hgetBuffer(this.#keys.code, writeId));
    if (!record) return undefined;
    const what = `the code of ${id} ${version}`;
    const [storedBy, code] = decode<[string, StoredCode]>(record, what);
    if (storedBy !== writeId) throw damaged(`${what} is that of another version`);
    return deepFreeze(code);
  }
}

/** What sorts between the member at a position or cursor and the next member in `order`. */
function boundAfter(order: Order, position: string): Buffer {
  const bytes = bytesOf(position);
  // Never empty, which the script would take for the start.
  return order.descending
    ? bytes.subarray(0, Math.max(1, bytes.length - 1))
    : Buffer.concat([bytes, Buffer.of(0xff)]);
}

function* slices<T>(items: readonly T[], length: number): Generator<T[]> {
  for (let start = 0; start < items.length; start += length) yield items.slice(start, start + length);
}
