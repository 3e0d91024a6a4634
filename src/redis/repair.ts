// What the repair of either registry takes and gives, and its first step: the keys themselves.
import { printable } from "../core/errors.ts";
import { parse } from "../core/parse.ts";
import * as is from "../core/schema.ts";
import { Damage, olderFormat, Vanished } from "./errors.ts";
import { isOfFormat1 } from "./format/keys.ts";
import { NO_TIP } from "./format/log.ts";
import type { Connection } from "./transport/connection.ts";
import { evaluate } from "./transport/scripts.ts";

export interface RepairOptions {
  /** Asked before anything is dropped, with a line for each loss. Without it, the repair drops what it must. */
  confirm?(losses: string[]): boolean | Promise<boolean>;
}

export interface RepairResult {
  /** The problems that are now gone. */
  repaired: string[];
  /** What that cost. */
  dropped: string[];
  /** The problems that are left, as `verify` gives them. */
  remaining: string[];
}

/** What is wrong with one thing, and how to put it right. */
export interface Finding {
  problems: string[];
  losses: string[];
  /** Absent if nothing can be done. Gives false if the thing has changed since. */
  mend?(): Promise<boolean>;
}

/** Each key's name and type. */
export type TypedKeys = readonly (readonly [key: string, type: string])[];

const OPTIONS = is.fields({ confirm: is.optional(is.callback<RepairOptions["confirm"]>()) });

/** Verifies and repairs a registry in two steps, because `examine` needs every key to be there. */
export class Inspection {
  readonly #connection: Connection;
  readonly #keys: TypedKeys;
  readonly #examine: () => Promise<Finding[]>;

  constructor(connection: Connection, ownKeys: TypedKeys, examine: () => Promise<Finding[]>) {
    const { tip, log, results } = connection.keys;
    this.#connection = connection;
    this.#keys = [[tip, "string"], [log, "stream"], [results, "zset"], ...ownKeys];
    this.#examine = examine;
  }

  async verify(): Promise<string[]> {
    const keys = await this.#examineKeys();
    return linesOf(keys.problems.length > 0 ? [keys] : await this.#examine(), "problems");
  }

  async repair(options: RepairOptions = {}): Promise<RepairResult> {
    const { confirm } = parse(OPTIONS, options, "The argument of repair");
    const mended: Finding[] = [];
    const mendAll = async (findings: Finding[]) => {
      if (findings.length > 0 && this.#connection.tip.format === 1) throw olderFormat();
      const losses = linesOf(findings, "losses");
      const mayDrop = losses.length === 0 || !confirm || (await confirm(losses)) === true;
      for (const finding of findings) {
        if (!mayDrop && finding.losses.length > 0) continue;
        const isMended = await finding.mend?.();
        if (isMended) mended.push(finding);
      }
      return mayDrop;
    };
    const keys = await this.#examineKeys();
    // Stores that lost a registry and left no marker wait for this step, though nothing here looks wrong.
    // There is then no loss to ask about, so it takes leave to drop anything.
    const mendsKeys = keys.problems.length > 0 || (!confirm && this.#connection.tip.format !== 1);
    const mayGoOn = mendsKeys ? await mendAll([keys]) : true;
    if (mayGoOn) await mendAll(await this.#examine());
    const repaired = linesOf(mended, "problems");
    return { repaired, dropped: linesOf(mended, "losses"), remaining: await this.verify() };
  }

  /** Where the registry has vanished, the other stores stay in their outage until `fill` has filled a new one. */
  async refill<Result>(fill: () => Promise<Result>, check: () => Promise<unknown>): Promise<Result> {
    const isLost = await this.#connection.read("inspect", [], []).then(
      () => false,
      (error) => error instanceof Vanished || Promise.reject(error),
    );
    if (isLost) {
      await check();
      await this.#mendKeys("begin");
    }
    const result = await fill();
    // Also where nothing looks lost: an earlier fill may have failed, or the stores could leave no marker.
    if (this.#connection.tip.format !== 1) await this.#mendKeys();
    return result;
  }

  async #examineKeys(): Promise<Finding> {
    const connection = this.#connection;
    const finding: Finding = { problems: [], losses: [], mend: () => this.#mendKeys() };
    const failure = await connection.read("count-replicas", [], []).then(
      () => undefined,
      (error) => (error instanceof Vanished || error instanceof Damage ? error : Promise.reject(error)),
    );
    const types = await connection.command((client) =>
      Promise.all(this.#keys.map(([key]) => client.type(key))),
    );
    if (failure instanceof Vanished) {
      finding.problems.push(failure.message);
      finding.losses.push("All that the vanished registry held, which every replica will then let go of.");
      return finding;
    }
    if (failure && types[0] === "string")
      finding.problems.push(`The key ${connection.keys.tip} cannot be read.`);
    if (!failure && connection.tip === NO_TIP) return finding;
    for (const [index, [key, right]] of this.#keys.entries()) {
      const type = types[index];
      if (type === right || (connection.tip.format === 1 && !isOfFormat1(key))) continue;
      finding.problems.push(
        `The key ${key} is ${type === "none" ? "missing" : `a ${type}, not a ${right}`}.`,
      );
      if (type !== "none") finding.losses.push(`The ${type} that stands at ${key}.`);
    }
    return finding;
  }

  /** Not through `connection.run`, which would take the registry for lost until it has been accepted. */
  async #mendKeys(...mode: "begin"[]): Promise<boolean> {
    const keys = this.#keys.map(([key]) => key);
    const types = this.#keys.map(([, type]) => type);
    await this.#connection.askPrimary((client) => evaluate(client, "mend-keys", keys, [...types, ...mode]));
    return true;
  }
}

function linesOf(findings: Finding[], kind: "problems" | "losses"): string[] {
  return findings.flatMap((finding) => finding[kind].map(printable));
}
