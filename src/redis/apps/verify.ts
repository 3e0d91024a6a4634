import { digestDescription } from "../../apps/model/digest.ts";
import type { Row } from "../../apps/model/row.ts";
import { printable, quote } from "../../core/errors.ts";
import { sha256 } from "../../core/hash.ts";
import { Damage, unavailable } from "../errors.ts";
import {
  decodeChange,
  decodeRow,
  decodeVersionRecord,
  idOfOrderMember,
  orderMembers,
  splitVersionPrefix,
  type VersionRecord,
  versionMember,
  versionPrefix,
} from "../format/apps.ts";
import { APP_KEYS, type AppKeys, appKeys, PLACEHOLDER } from "../format/keys.ts";
import { ChangeLog, Diverged } from "../log/change-log.ts";
import type { Connection } from "../transport/connection.ts";
import { Fetcher } from "./fetcher.ts";

const VERSIONS_AT_ONCE = 50;

/** Reads every record of an app registry and names what is wrong. It writes nothing, and runs beside writers. */
export async function verifyApps(connection: Connection, namespace: string): Promise<string[]> {
  const { tip } = await connection.read("inspect", [], []);
  const audit = new AppAudit(connection, namespace);
  const problems = await audit.run(tip.revision > 0);

  // An app that changed meanwhile was seen half before and half after, so nothing can be said of it.
  const changed = new Set<string>();
  try {
    await new ChangeLog(connection).replay(tip, (records) => {
      for (const record of records) changed.add(decodeChange(record).id);
    });
  } catch (error) {
    throw error instanceof Diverged
      ? unavailable("the registry changed too much while it was verified")
      : error;
  }
  return problems
    .filter(({ id }) => (id === ANY_APP ? changed.size === 0 : !changed.has(id)))
    .map(({ problem }) => printable(problem));
}

/** Stands for the id where a record does not say whose it is. */
const ANY_APP = "*";

class AppAudit {
  readonly #connection: Connection;
  readonly #keys: AppKeys;
  readonly #fetcher: Fetcher;
  readonly #problems: { id: string; problem: string }[] = [];
  readonly #rows = new Map<string, Row>();
  /** Apps with a damaged record. What follows from that damage is not reported again. */
  readonly #unreadable = new Set<string>();
  #prefixesToSweep = new Set<string>();

  constructor(connection: Connection, namespace: string) {
    this.#connection = connection;
    this.#keys = appKeys(namespace);
    this.#fetcher = new Fetcher(connection, namespace);
  }

  async run(keysExpected: boolean) {
    await this.#checkKeys(keysExpected);
    if (this.#problems.length > 0) return this.#problems;
    this.#prefixesToSweep = await this.#members("toSweep");
    await this.#readRows();
    await this.#checkOrder("byName");
    await this.#checkOrder("byRecency");
    const { versions, writeIds } = await this.#readVersions();
    for (let start = 0; start < versions.length; start += VERSIONS_AT_ONCE) {
      await Promise.all(
        versions.slice(start, start + VERSIONS_AT_ONCE).map((version) => this.#checkContent(version)),
      );
    }
    if (this.#unreadable.size === 0) await this.#checkForStrays(writeIds);
    return this.#problems;
  }

  async #checkKeys(expected: boolean): Promise<void> {
    for (const [name, key] of Object.entries(this.#keys)) {
      const type = await this.#connection.command((client) => client.type(key));
      const right = APP_KEYS[name as keyof AppKeys][1];
      if (type === right || (type === "none" && !expected)) continue;
      this.#report("", `The key ${key} is ${type === "none" ? "missing" : `a ${type}, not a ${right}`}.`);
    }
  }

  async #readRows(): Promise<void> {
    for await (const [id, record] of this.#scan("rows")) {
      await this.#attempt(id, () => this.#rows.set(id, decodeRow(record, id)));
    }
  }

  async #checkOrder(name: "byName" | "byRecency"): Promise<void> {
    const members = await this.#members(name);
    for (const row of this.#rows.values()) {
      for (const member of orderMembers(row, name === "byName")) {
        if (members.delete(member)) continue;
        this.#report(row.id, `${quote(row.id)} is missing from its place in ${this.#keys[name]}.`);
      }
    }
    for (const member of members) this.#reportStray(idOfOrderMember(member), name);
  }

  async #readVersions(): Promise<{ versions: VersionRecord[]; writeIds: Set<string> }> {
    const order = await this.#members("versionOrder");
    const byApp = new Map<string, Map<string, VersionRecord>>();
    const writeIds = new Set<string>();
    for await (const [field, record] of this.#scan("versions")) {
      const { id, prefix, rest } = splitVersionPrefix(field);
      await this.#attempt(id, () => {
        const stored = decodeVersionRecord(record, `the version record of ${id} ${rest[0]}`);
        const { version, writeId } = stored;
        const listed = order.delete(versionMember(prefix, stored));
        writeIds.add(writeId);
        if (this.#prefixesToSweep.has(prefix) || byApp.get(id)?.has(version)) return;
        const row = this.#rows.get(id);
        if (!row || stored.id !== id || field !== versionPrefix(id, row.registeredAtUs) + version)
          return this.#reportStray(id, "versions");
        if (!listed) this.#report(id, `${quote(id)} ${version} is missing from ${this.#keys.versionOrder}.`);
        byApp.set(id, (byApp.get(id) ?? new Map()).set(version, stored));
      });
    }
    for (const member of order) {
      const { id, prefix } = splitVersionPrefix(member);
      if (!this.#prefixesToSweep.has(prefix)) this.#reportStray(id, "versionOrder");
    }
    for (const row of this.#rows.values()) this.#checkRow(row, byApp.get(row.id) ?? new Map());
    return { versions: [...byApp.values()].flatMap((versions) => [...versions.values()]), writeIds };
  }

  #checkRow({ id, version, writeId, versionCount }: Row, versions: Map<string, VersionRecord>): void {
    if (this.#unreadable.has(id)) return;
    if (versions.get(version)?.writeId !== writeId) {
      this.#report(id, `The latest pointer of ${quote(id)} names ${version}, which is not stored.`);
    }
    if (versions.size !== versionCount) {
      this.#report(id, `${quote(id)} counts ${versionCount} versions, and ${versions.size} are stored.`);
    }
  }

  #checkContent(stored: VersionRecord): Promise<void> {
    const { id } = stored;
    const name = `${quote(id)} ${stored.version}`;
    return this.#attempt(id, async () => {
      const [[body], code] = await Promise.all([this.#fetcher.bodies([stored]), this.#fetcher.code(stored)]);
      if (!body) return this.#report(id, `The body of ${name} is missing.`);
      if (body.digest !== stored.digest || digestDescription(body) !== stored.digest) {
        this.#report(id, `The description of ${name} does not match its digest.`);
      }
      if (code ? sha256(code.bundle) !== code.sha256 : body.codeDigest !== undefined) {
        this.#report(id, `The code of ${name} ${code ? "does not match its sha-256" : "is missing"}.`);
      }
    });
  }

  async #checkForStrays(writeIds: Set<string>): Promise<void> {
    for (const name of ["bodies", "code"] as const) {
      for await (const [writeId] of this.#scan(name, 50)) {
        if (!writeIds.has(writeId))
          this.#report(ANY_APP, `${this.#keys[name]} holds ${quote(writeId)}, of no version.`);
      }
    }
  }

  /** Fields and members come one character a byte. A scan may give one twice. */
  async *#scan(name: keyof AppKeys, count = 400): AsyncGenerator<[string, Buffer]> {
    const key = this.#keys[name];
    const command = APP_KEYS[name][1] === "hash" ? "hscanBuffer" : "zscanBuffer";
    let cursor = "0";
    do {
      const [next, items] = await this.#connection.command((client) =>
        client[command](key, cursor, "COUNT", count),
      );
      for (let index = 0; index < items.length; index += 2) {
        const field = (items[index] as Buffer).toString("latin1");
        if (field !== PLACEHOLDER) yield [field, items[index + 1] as Buffer];
      }
      cursor = String(next);
    } while (cursor !== "0");
  }

  async #members(name: keyof AppKeys): Promise<Set<string>> {
    const members = new Set<string>();
    for await (const [member] of this.#scan(name)) members.add(member);
    return members;
  }

  async #attempt(id: string, check: () => unknown): Promise<void> {
    try {
      await check();
    } catch (error) {
      if (!(error instanceof Damage)) throw error;
      this.#unreadable.add(id);
      this.#report(id, `${error.problem.replace(/^t/, "T")}.`);
    }
  }

  #reportStray(id: string, name: keyof AppKeys): void {
    if (!this.#unreadable.has(id))
      this.#report(id, `${this.#keys[name]} holds a stray member for ${quote(id)}.`);
  }

  #report(id: string, problem: string): void {
    this.#problems.push({ id, problem });
  }
}
