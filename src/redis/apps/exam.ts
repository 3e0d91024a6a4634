import { digestDescription } from "../../apps/model/digest.ts";
import { DamagedApp } from "../../apps/model/errors.ts";
import type { Row } from "../../apps/model/row.ts";
import { isVersion } from "../../apps/model/semver.ts";
import { ascending } from "../../core/compare.ts";
import { quote } from "../../core/errors.ts";
import { sha256 } from "../../core/hash.ts";
import { ifSound } from "../errors.ts";
import { decodeRow, decodeVersionRecord, encodeVersionRecord } from "../format/apps.ts";
import {
  type MarkedRef,
  orderMembers,
  refOfVersionMember,
  splitVersionPrefix,
  versionMember,
  versionPrefix,
} from "../format/members.ts";
import type { Finding } from "../repair.ts";
import type { WriteOnce } from "../transport/write-once.ts";
import type { Fetcher } from "./fetcher.ts";
import { Mending } from "./mending.ts";
import { ORDER_KEYS, scopeIn, type Traces } from "./traces.ts";

/** What the exams of one audit share. */
interface AuditParts {
  fetcher: Fetcher;
  writes: WriteOnce;
  toSweep: ReadonlySet<string>;
  loggedRows: ReadonlyMap<string, Row | undefined>;
  /** Each exam adds the write ids whose body and code it answers for. */
  writeIds: Set<string>;
}

/**
 * Examines one app. Only a body, its code and its icons cannot be made again: a version record comes from the body, the
 * members from the records, and a row from its copy in the change log or, failing that, from the versions.
 */
export class AppExam {
  readonly #id: string;
  readonly #traces: Traces;
  readonly #parts: AuditParts;
  readonly #mending: Mending;
  readonly #problems: string[] = [];
  readonly #losses: string[] = [];
  /** Problems that no repair can put right. */
  readonly #remarks: string[] = [];

  constructor(id: string, traces: Traces, parts: AuditParts) {
    this.#id = id;
    this.#traces = traces;
    this.#parts = parts;
    this.#mending = new Mending(id, traces);
  }

  async run(): Promise<Finding> {
    const id = this.#id;
    const name = quote(id);
    const { loggedRows, writes } = this.#parts;
    const stored = ifSound(() => decodeRow(this.#traces.rows.get(id) ?? null, id));
    const row = stored ?? loggedRows.get(id);
    const isTraced = this.#traces.rows.size + this.#traces.byName.size + this.#traces.byRecency.size > 0;
    if (stored) this.#checkPlaces(stored);
    else if (isTraced) this.#problems.push(`The row of ${name} is missing or fails its checksum.`);

    const isGone = !row && (loggedRows.has(id) || !isTraced);
    const prefix = row ? versionPrefix(id, row.registeredAtUs) : isGone ? undefined : this.#newestPrefix();
    const refs = this.#sortOut(prefix);
    if (row && !refs.get(row.version)?.writeId) refs.set(row.version, { ...row, marks: "" });
    const records = new Map<string, Buffer>();
    for (const [version, ref] of refs) {
      const record = await this.#checkVersion(prefix as string, ref);
      if (record) records.set(version, record);
    }
    if (row) this.#checkAgainst(row, refs);
    if (this.#problems.length === 0) return { problems: this.#remarks, losses: [] };

    const rank = (version: string) => {
      const ref = refs.get(version) as MarkedRef;
      return versionMember(ref.marks.endsWith("!") ? "0" : "1", ref);
    };
    const [highest] = [...records.keys()].sort((a, b) => ascending(rank(b), rank(a)));
    const latest = row && records.has(row.version) ? row.version : highest;
    if (latest === undefined && refs.size > 0)
      this.#losses.push(`The app ${name}, which has no version left.`);
    if (latest !== undefined && !row) this.#losses.push(`The lifecycle overrides of ${name}, if it had any.`);
    if (latest !== undefined && latest !== row?.version)
      this.#losses.push(`The latest pointer of ${name}, which goes to ${latest}.`);
    const app =
      latest === undefined
        ? undefined
        : {
            registeredAtUs: Number(splitVersionPrefix(prefix as string).registeredAtUs),
            versionCount: records.size,
            overlay: row?.overlay ?? {},
            retired: row?.retired,
            adoption: row?.adoption ?? "",
            latestRecord: records.get(latest) as Buffer,
          };
    const change = app && records.size === refs.size ? "registered" : "removed";
    const mend = () =>
      this.#mending.write(writes, { scope: row?.scope ?? scopeIn(this.#traces), by: "repair" }, change, app);
    return { problems: [...this.#problems, ...this.#remarks], losses: this.#losses, mend };
  }

  #checkPlaces(row: Row): void {
    for (const key of ORDER_KEYS) {
      const found = this.#traces[key];
      const right = orderMembers(row, key === "byName");
      if (found.size === right.length && right.every((member) => found.has(member))) continue;
      this.#problems.push(
        `${quote(row.id)} is out of its place in the ${key === "byName" ? "name" : "recency"} order.`,
      );
    }
  }

  #checkAgainst({ id, version, writeId, versionCount }: Row, refs: Map<string, MarkedRef>): void {
    if (refs.get(version)?.writeId !== writeId) {
      this.#problems.push(`The latest pointer of ${quote(id)} names another ${version} than is stored.`);
    }
    if (refs.size === versionCount) return;
    this.#problems.push(`${quote(id)} counts ${versionCount} versions, and ${refs.size} are stored.`);
    if (refs.size < versionCount) this.#losses.push(`The versions of ${quote(id)} that have left no trace.`);
  }

  #newestPrefix(): string | undefined {
    const names = [...this.#traces.versions.keys(), ...this.#traces.versionOrder.keys()];
    const prefixes = names.map((name) => splitVersionPrefix(name).prefix);
    return prefixes
      .filter((prefix) => !this.#parts.toSweep.has(prefix))
      .sort()
      .at(-1);
  }

  /** Gives each version under `prefix`, with "" for a write id that nothing tells. The rest is stray, or waits for a sweep. */
  #sortOut(prefix: string | undefined): Map<string, MarkedRef> {
    const { toSweep, writeIds } = this.#parts;
    const found = new Map<string, MarkedRef>();
    for (const [field, record] of this.#traces.versions) {
      const own = splitVersionPrefix(field);
      const version = own.rest.join();
      const stored = ifSound(() => decodeVersionRecord(record));
      const writeId = stored?.id === this.#id && stored.version === version ? stored.writeId : "";
      if (toSweep.has(own.prefix)) writeIds.add(writeId);
      else if (own.prefix === prefix && isVersion(version))
        found.set(version, { id: this.#id, version, writeId, marks: (writeId && stored?.marks) || "" });
      else this.#dropStray("versions", field);
    }
    for (const member of this.#traces.versionOrder.keys()) {
      const ref = refOfVersionMember(this.#id, member);
      const known = found.get(ref.version);
      const fits = prefix && isVersion(ref.version) && member === versionMember(prefix, ref);
      if (toSweep.has(splitVersionPrefix(member).prefix)) writeIds.add(ref.writeId);
      else if (fits && (!known?.writeId || member === versionMember(prefix, known)))
        found.set(ref.version, ref);
      else this.#dropStray("versionOrder", member);
    }
    return found;
  }

  #dropStray(key: "versions" | "versionOrder", name: string): void {
    const what = `${key === "versions" ? "version record" : "member of the version order"} ${quote(name)}`;
    this.#problems.push(`The ${what} is of no version.`);
    if (key === "versions") this.#losses.push(`The ${what}, which no read leads to.`);
    this.#mending.delete(key, name);
  }

  /** Gives the version's record, unless the version must go. */
  async #checkVersion(prefix: string, ref: MarkedRef): Promise<Buffer | undefined> {
    const { fetcher, writeIds } = this.#parts;
    const name = `${quote(ref.id)} ${ref.version}`;
    const field = prefix + ref.version;
    const member = versionMember(prefix, ref);
    writeIds.add(ref.writeId);
    const [[body], code] = await Promise.all([
      fetcher.bodies([ref]),
      fetcher.code(ref).catch((error) => (error instanceof DamagedApp ? null : Promise.reject(error))),
    ]);
    const hasCode = code ? sha256(code.bundle) === code.sha256 : code === undefined && !body?.codeDigest;
    const icons = await Promise.all(
      Object.values(body?.iconDigests ?? {}).map((digest) => fetcher.icon(digest)),
    );
    if (!body || !hasCode || icons.includes(undefined)) {
      this.#problems.push(
        `The ${!body ? "body" : hasCode ? "icon" : "code"} of ${name} is missing or damaged.`,
      );
      this.#losses.push(`The version ${name}, which can then be registered again.`);
      this.#mending.delete("versions", field);
      this.#mending.delete("versionOrder", member);
      this.#mending.free(ref.writeId);
      return undefined;
    }
    if (digestDescription(body) !== body.digest)
      this.#remarks.push(`The description of ${name} does not match its digest.`);
    if (!this.#traces.versionOrder.has(member)) {
      this.#problems.push(`${name} is missing from the version order.`);
      this.#mending.add("versionOrder", member);
    }
    const record = this.#traces.versions.get(field) ?? null;
    const stored = ifSound(() => decodeVersionRecord(record));
    if (record && stored?.writeId === ref.writeId && stored.digest === body.digest) return record;
    this.#problems.push(`The version record of ${name} is missing or damaged.`);
    const derived = encodeVersionRecord(body, ref.writeId, ref.marks);
    this.#mending.add("versions", field, derived);
    return derived;
  }
}
