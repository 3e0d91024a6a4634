import type { Author, Ledger, LedgerRange } from "../../apps/catalog/backend.ts";
import { DamagedApp } from "../../apps/model/errors.ts";
import { isAppId } from "../../apps/model/lifecycle.ts";
import { isUnder, ownerKey, UNSCOPED_KEY } from "../../apps/model/scope.ts";
import { adoptionText, type Selection } from "../../apps/model/standing.ts";
import type { ReleaseDraft, ReleaseStep } from "../../apps/types.ts";
import { RegistryError } from "../../core/errors.ts";
import { Damage } from "../errors.ts";
import { compress } from "../format/codec.ts";
import {
  changeList,
  decodeHistoryItem,
  decodeRelease,
  encodeAttribution,
  encodeOverlay,
  NUMBER_DIGITS,
  releaseList,
} from "../format/history.ts";
import type { AppKeys } from "../format/keys.ts";
import {
  idOfOrderMember,
  isRivalUpload,
  scopeOfOrderMember,
  UPLOADS,
  uploadPrefix,
} from "../format/members.ts";
import type { Connection } from "../transport/connection.ts";
import type { Argument } from "../transport/scripts.ts";
import type { WriteOnce } from "../transport/write-once.ts";
import { type Fetcher, ROWS_AT_ONCE } from "./fetcher.ts";
import { readStandings } from "./standings.ts";
import { Upload } from "./upload.ts";
import type { RedisAppWriter } from "./writer.ts";

/** After this long, a sweep may free an upload whose release has not come. */
const UPLOAD_LIFE_US = 30 * 60e6;

interface LedgerParts {
  connection: Connection;
  keys: AppKeys;
  fetcher: Fetcher;
  writes: WriteOnce;
  writer: RedisAppWriter;
}

/** Releases and the history, always from Redis itself. */
export class RedisLedger implements Ledger {
  readonly #parts: LedgerParts;

  constructor(parts: LedgerParts) {
    this.#parts = parts;
  }

  standings(selection: Selection) {
    return readStandings(this.#parts.connection, this.#parts.fetcher, selection);
  }

  async commit(draft: ReleaseDraft, author: Author) {
    const { connection, writes, writer } = this.#parts;
    const { nowUs } = await connection.read("inspect", [], []);
    const upload = new Upload(writes, uploadPrefix(nowUs + UPLOAD_LIFE_US, author.scope));
    try {
      await upload.send(draft.contents);
      const { status, values } = await writes.run("commit-release", await commitArgs(draft, author, upload));
      const [first, atUs] = values.map(String);
      if (status === "damaged") throw new DamagedApp(first as string);
      if (status === "swept")
        throw new RegistryError(
          "unavailable",
          "The upload took too long, or Redis lost it. Nothing was written. Try again.",
        );
      if (status === "moved") {
        await writer.sweep(upload.prefix);
        return undefined;
      }
      if (first) await this.#freeRivalsOf(upload.prefix).catch((error) => this.#parts.fetcher.report(error));
      return { id: first ? Number(first) : undefined, atUs: Number(atUs) };
    } catch (error) {
      // In an outage it would only wait out another timeout.
      if (upload.hasBegun && (error as RegistryError).code !== "unavailable")
        await writer.sweep(upload.prefix);
      throw error;
    }
  }

  async releases(range: LedgerRange) {
    const { history, releases } = this.#parts.keys;
    const items = await this.#readList([history, releases], releaseList(range.scope), range);
    return Promise.all(
      items.map(
        async ({ number, stored }) =>
          (await decodeRelease(number, stored)) ?? this.#damagedRelease(number, range.scope),
      ),
    );
  }

  async history(range: LedgerRange, id: string | undefined) {
    if (id !== undefined && !isAppId(id)) return [];
    const items = await this.#readList([this.#parts.keys.history], changeList(range.scope, id), range);
    const decoded = items.map(
      ({ number, stored }) => decodeHistoryItem(number, stored) ?? { number, scope: "", value: undefined },
    );
    if (decoded.some(({ value }) => !value))
      this.#parts.fetcher.report(
        new RegistryError("storage_error", "Items of the history are damaged, and are left out."),
      );
    return decoded;
  }

  async appsUnder(owner: string) {
    const { connection, keys } = this.#parts;
    const members = await connection.askPrimary((client) =>
      client.zrangebylexBuffer(keys.byName, `[${owner}\0`, `(${owner}\x02`, "LIMIT", 0, ROWS_AT_ONCE),
    );
    return members
      .map((member) => member.toString("latin1"))
      .map((member) => ({ id: idOfOrderMember(member), scope: scopeOfOrderMember(member) }));
  }

  async forget(owner: string, author: Author) {
    // An owner who removes itself must not leave its name behind.
    const attribution = encodeAttribution(isUnder(author.scope, owner) ? {} : author);
    for (let more = ""; ; ) {
      more = String((await this.#parts.writes.run("forget-owner", [more, owner, attribution])).values[0]);
      if (!more) return;
    }
  }

  async #readList(keys: string[], list: string, { before, limit }: LedgerRange) {
    const args = [list, String(before).padStart(NUMBER_DIGITS, "0"), String(limit)];
    const { values } = await this.#parts.connection.read<[[Buffer, Buffer][]]>("get-history", keys, args);
    return values[0].map(([number, stored]) => ({ number: Number(String(number)), stored }));
  }

  /** It keeps its number and its place, so that it costs only its own way back. */
  #damagedRelease(number: number, scope = UNSCOPED_KEY) {
    this.#parts.fetcher.report(new Damage(`the record of release ${number} cannot be read`));
    const record = { source: "(damaged)", changes: [], unchanged: 0, failed: [], undo: undefined };
    return { number, scope, value: { atUs: 0, record } };
  }

  /** An earlier upload of the same scope can no longer land, whether or not its process lives. */
  async #freeRivalsOf(own: string): Promise<void> {
    const { connection, keys, writer } = this.#parts;
    const others = await connection.command((client) => client.zrangebylex(keys.toSweep, `[${UPLOADS}`, "+"));
    for (const other of others) if (isRivalUpload(own, other)) await writer.sweep(other);
    if (others.length > 0) await writer.sweep();
  }
}

async function commitArgs(
  { after = 0, stamps, steps, record }: ReleaseDraft,
  author: Author,
  upload: Upload,
): Promise<Argument[]> {
  const stepArgs = ({ id, owner, type, latest, retired, adoption, overlay, withdrawn = {} }: ReleaseStep) => {
    const records = upload.recordsOf(id);
    return [
      id,
      stamps.get(id) ?? "",
      ownerKey(owner),
      type ?? "",
      latest,
      retired ? "r" : "",
      adoptionText(adoption),
      overlay ? encodeOverlay(overlay) : "",
      Object.entries(withdrawn)
        .map(([version, isOut]) => `${version}${isOut ? "!" : ""}`)
        .join(" "),
      String(records.length),
      ...records,
    ];
  };
  const changed = new Set(steps.map(({ id }) => id));
  return [
    upload.prefix,
    author.scope,
    encodeAttribution(author),
    String(after),
    record ? await compress(record) : "",
    String(steps.length),
    ...steps.flatMap(stepArgs),
    ...[...stamps].flatMap(([id, stamp = ""]) => (changed.has(id) ? [] : [id, stamp])),
  ];
}
