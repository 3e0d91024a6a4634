import { unlessAborted } from "./abort.ts";

/** Whom an import works for, and what stops it. */
export interface Requester {
  /** A tenant's users share its turns, or it could multiply them. `undefined` or "" is the operator. */
  tenant?: string;
  signal?: AbortSignal;
}

interface Lane {
  running: number;
  /** What starts each waiting task, oldest first. */
  readonly waiting: Set<() => void>;
}

/** Shares something scarce. The tenant with the fewest tasks running goes next, and equals take turns. */
export class Turns {
  /** Of the tenants that have tasks. The one served longest ago is first. */
  readonly #lanes = new Map<string, Lane>();
  readonly #hasRoom: (own: number, all: number) => boolean;
  #running = 0;

  /** `hasRoom` is given the number of running tasks: a tenant's own, and everybody's. */
  constructor(hasRoom: (own: number, all: number) => boolean) {
    this.#hasRoom = hasRoom;
  }

  /** An abort drops a task that waits. One that runs holds its place until it ends. */
  async run<T>({ tenant = "", signal }: Requester, task: () => Promise<T>): Promise<T> {
    const lane = this.#lanes.get(tenant) ?? { running: 0, waiting: new Set() };
    this.#lanes.set(tenant, lane);
    let start!: () => void;
    const turn = new Promise<void>((resolve) => {
      start = resolve;
    });
    lane.waiting.add(start);
    this.#dispatch();
    try {
      await unlessAborted(signal, () => turn);
      return await task();
    } finally {
      const hasStarted = !lane.waiting.delete(start);
      if (hasStarted) this.#count(lane, -1);
      if (lane.running + lane.waiting.size === 0) this.#lanes.delete(tenant);
      this.#dispatch();
    }
  }

  /** One task at most, since each call follows one arrival or one departure. */
  #dispatch(): void {
    const [next] = [...this.#lanes]
      .filter(([, { waiting }]) => waiting.size > 0)
      .sort(([, a], [, b]) => a.running - b.running);
    if (!next || !this.#hasRoom(next[1].running, this.#running)) return;
    const [tenant, lane] = next;
    const start = lane.waiting.values().next().value as () => void;
    lane.waiting.delete(start);
    this.#count(lane, 1);
    this.#lanes.delete(tenant);
    this.#lanes.set(tenant, lane);
    start();
  }

  #count(lane: Lane, change: number): void {
    lane.running += change;
    this.#running += change;
  }
}
