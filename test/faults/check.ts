// Checks a history against a set of registers. It trusts only the callers' clock and what they were told.
// A write takes effect at some moment between its start and end. So a read that must reflect a write W
// may show the value of any write that did not end before W started: W.start is the read's floor.
import type { History, Operation, Rewind } from "./history.ts";

export const GUARANTEES = [
  "atomic",
  "once",
  "read your writes",
  "bounded staleness",
  "monotonic",
  "stable paging",
  "isolated",
  "immutable",
] as const;

export interface Violation {
  guarantee: (typeof GUARANTEES)[number] | "clean failure" | "serializable";
  problem: string;
  operation: Operation;
}

interface Span {
  start: number;
  end: number;
}

const NEVER = Number.NEGATIVE_INFINITY;
const ANY_VALUE = Symbol("any value");

export function check({ operations, rewinds }: History): Violation[] {
  const inOrder = operations.toSorted((a, b) => a.start - b.start);
  const model = new Model(inOrder, rewinds);
  return inOrder.flatMap((operation) =>
    [...checkAlone(operation, model), ...checkReads(operation, model)].map(([guarantee, problem]) => ({
      guarantee,
      problem,
      operation,
    })),
  );
}

type Findings = Generator<[Violation["guarantee"], string]>;

function* checkAlone(operation: Operation, model: Model): Findings {
  if (operation.outcome === "failed" || (operation.outcome === "full" && !operation.writes)) {
    yield ["clean failure", `it failed with ${operation.error}`];
  }
  if (operation.foundItself) yield ["once", "a new version was reported as already registered"];
  for (const parts of operation.parts ?? []) {
    if (new Set(parts).size > 1) yield ["atomic", `these differ: ${JSON.stringify(parts)}`];
  }
  for (const [anomaly, ids] of Object.entries(operation.rivals ?? {})) {
    if (ids.length > 1) yield ["serializable", `${anomaly}: ${ids.join(" and ")} exist together`];
  }
  for (const [id, visits] of Object.entries(operation.visits ?? {})) {
    if (visits > 1) yield ["stable paging", `${id} came ${visits} times`];
  }
  for (const owner of operation.revealed ?? []) {
    if (owner !== operation.caller) yield ["isolated", `${operation.caller} was shown what ${owner} owns`];
  }
  for (const [value, hash] of Object.entries(operation.contents ?? {})) {
    if (model.contents.get(value) !== hash) yield ["immutable", `${value} is not as it was written`];
  }
}

function* checkReads(read: Operation, model: Model): Findings {
  const dueAt = read.start - (read.boundMs ?? 0);
  for (const [key, value] of Object.entries(read.saw ?? {})) {
    const register = model.register(key);
    const sources = register.sources(value, read.end);
    const floors = [
      ["read your writes", register.ownWrites(read.store).at(read.start)],
      ["bounded staleness", register.allWrites.at(dueAt)],
      ["monotonic", register.seen(read.store, model.era(read.end)).at(read.start)],
    ] as const;
    const broken = floors.find(([, floor]) => !sources.some(({ end }) => end >= floor));
    const shown = `${key} was ${value ?? "absent"}`;

    if (sources.length === 0) {
      const refusal = register.refusals.get(value);
      const guarantee = refusal === "full" ? "atomic" : refusal ? "once" : "immutable";
      yield [guarantee, `${shown}, which ${refusal ? "only a refused write" : "nobody"} had written`];
    } else if (broken) {
      const guarantee = read.visits ? "stable paging" : read.writes ? "once" : broken[0];
      yield [guarantee, `${shown}, which a write that started at ${broken[1]} had replaced`];
    } else if (!model.mayPrecedeFailover(read)) {
      const floor = Math.max(...floors.map(([, each]) => each));
      const earliest = Math.min(...sources.filter(({ end }) => end >= floor).map(({ start }) => start));
      register.seen(read.store, model.era(read.end)).raise(read.end, earliest);
    }
  }
}

class Model {
  readonly contents = new Map<string, string>();
  readonly #registers = new Map<string, Register>();
  readonly #failovers: Rewind[];

  constructor(operations: Operation[], rewinds: Rewind[]) {
    this.#failovers = rewinds.filter(({ kind }) => kind === "failover");
    for (const operation of operations) {
      for (const key of Object.keys(operation.saw ?? {})) this.register(key);
      const spansRewind = rewinds.some(({ start, end }) => start <= operation.end && operation.start <= end);
      if (operation.writes) this.#addWrite(operation, spansRewind);
    }
    // A flush writes "absent" to every key. A restore writes whatever the dump can have held.
    for (const rewind of rewinds) {
      if (rewind.kind === "failover") continue;
      for (const register of this.#registers.values()) {
        const values = rewind.kind === "restore" ? register.valuesDuring(rewind.dump) : [null];
        for (const value of values) register.add(value, rewind);
        register.allWrites.raise(rewind.end, rewind.start);
      }
    }
  }

  register(key: string): Register {
    return entryOf(this.#registers, key, () => new Register());
  }

  /** What a store saw binds it only until the next failover, as it may have seen unacknowledged writes. */
  era(time: number): number {
    return this.#failovers.filter(({ start }) => start <= time).length;
  }

  mayPrecedeFailover(read: Operation): boolean {
    const dueAt = read.start - (read.boundMs ?? 0);
    return this.#failovers.some(({ start, end }) => start <= read.end && dueAt <= end);
  }

  #addWrite(write: Operation, spansRewind: boolean): void {
    for (const [value, hash] of Object.entries(write.contents ?? {})) this.contents.set(value, hash);
    for (const [key, value] of Object.entries(write.writes ?? {})) {
      const register = this.register(key);
      if (write.byNumber && spansRewind) register.add(ANY_VALUE, write);
      // Where Redis went back meanwhile, a write may have landed first and been refused when sent again.
      else if (write.outcome === "ok" || write.outcome === "unknown" || spansRewind) {
        register.add(value, write);
        if (write.outcome !== "ok") continue;
        register.allWrites.raise(write.end, write.start);
        register.ownWrites(write.store).raise(write.end, write.start);
      } else register.refusals.set(value, write.outcome);
    }
  }
}

type Value = string | null | typeof ANY_VALUE;

class Register {
  readonly allWrites = new Floor();
  readonly refusals = new Map<Value, Operation["outcome"]>();
  readonly #writes = new Map<Value, Span[]>([[null, [{ start: NEVER, end: NEVER }]]]);
  readonly #floors = new Map<string, Floor>();

  add(value: Value, write: Span): void {
    entryOf(this.#writes, value, () => []).push(write);
  }

  /** The writes that can have given a read this value. */
  sources(value: Value, readEnd: number): Span[] {
    return [value, ANY_VALUE].flatMap(
      (each) => this.#writes.get(each)?.filter(({ start }) => start <= readEnd) ?? [],
    );
  }

  valuesDuring({ start, end }: Span): Value[] {
    const floor = this.allWrites.at(start);
    const mayHold = (write: Span) => write.start <= end && write.end >= floor;
    return [...this.#writes].filter(([, writes]) => writes.some(mayHold)).map(([value]) => value);
  }

  ownWrites(store: string): Floor {
    return entryOf(this.#floors, store, () => new Floor());
  }

  seen(store: string, era: number): Floor {
    return entryOf(this.#floors, `${store} ${era}`, () => new Floor());
  }
}

/** A value that only rises with time. */
class Floor {
  readonly #steps: { from: number; value: number }[] = [];

  at(time: number): number {
    return this.#steps[this.#countBefore(time) - 1]?.value ?? NEVER;
  }

  raise(from: number, value: number): void {
    if (value <= this.at(from)) return;
    const first = this.#countBefore(from);
    let last = first;
    while (this.#steps[last]?.value <= value) last++;
    this.#steps.splice(first, last - first, { from, value });
  }

  #countBefore(time: number): number {
    let [low, high] = [0, this.#steps.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#steps[middle].from < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

function entryOf<K, V>(map: Map<K, V>, key: K, create: () => V): V {
  if (!map.has(key)) map.set(key, create());
  return map.get(key) as V;
}
