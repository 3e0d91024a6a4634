import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { type NodeProcess, startNode } from "../support/index.ts";
import { type History, now, type Operation, type Rewind } from "./history.ts";

const PROGRAM = fileURLToPath(new URL("replica.ts", import.meta.url));
const PATIENCE_MS = 30_000;
const MAX_STALENESS_MS = 300;
export const TIMEOUT_MS = 1000;
/** One replica for each: two bounds, a cache too small for its bodies, and no cache. */
export const CACHES = [
  { maxStalenessMs: 50 },
  { maxStalenessMs: MAX_STALENESS_MS },
  { maxStalenessMs: 100, maxBytes: 2048 },
  false,
];

interface Replica {
  process: NodeProcess;
  /** Set when the process has ended. */
  stderr?: string;
  /** By store, the start of the last write that Redis answered. */
  answered: Map<string, number>;
  dialled?: boolean;
  stopped?: boolean;
  states?: string[][];
}

export async function until(what: string, holds: () => unknown): Promise<void> {
  for (const deadline = now() + PATIENCE_MS; !(await holds()); await sleep(10)) {
    if (now() > deadline) throw new Error(`Gave up waiting until ${what}.`);
  }
}

/** Processes that read and write both registries, and the history of all that they do. */
export class Fleet {
  readonly history: History = { operations: [], rewinds: [] };
  readonly #replicas: Replica[] = [];
  readonly #optionsOf: (slot: number) => object;
  readonly #seed: number;
  /** For what killed processes leave behind. */
  readonly #folder = mkdtempSync(join(tmpdir(), "hotshelf-fleet-"));
  #started = 0;

  constructor(seed: number, optionsOf: (slot: number) => object) {
    this.#seed = seed;
    this.#optionsOf = optionsOf;
    for (const slot of CACHES.keys()) this.#start(slot);
  }

  signal(slot: number, signal: "SIGSTOP" | "SIGCONT"): void {
    this.#replicas[slot].process.child.kill(signal);
  }

  killAndRestart(slot: number): Promise<void> {
    this.#replicas[slot].process.child.kill("SIGKILL");
    return this.#restart(slot);
  }

  closeAndRestart(slot: number): Promise<void> {
    this.#replicas[slot].process.child.stdin.end("close\n");
    return this.#restart(slot);
  }

  /** Resolves once the new process has connected, or has been refused. */
  async #restart(slot: number): Promise<void> {
    const { stderr } = await this.#replicas[slot].process.exited;
    if (stderr) throw new Error(`A replica ended with:\n${stderr}`);
    this.#start(slot);
    await this.#untilAll("it has tried to connect", ({ dialled }) => dialled);
  }

  /** Records that Redis goes back at some moment during `fault`. */
  async rewind(rewind: Omit<Rewind, "start" | "end">, fault: () => Promise<unknown>): Promise<void> {
    const start = now();
    await fault();
    this.history.rewinds.push({ ...rewind, start, end: now() } as Rewind);
  }

  /** Resolves once Redis has answered a new write of every replica, to each registry. */
  recovered(slots = [...CACHES.keys()]): Promise<void> {
    const since = now();
    return this.#untilAll("writes work", ({ answered }, slot) => {
      return !slots.includes(slot) || (answered.size === 2 && Math.min(...answered.values()) > since);
    });
  }

  /** Stops the traffic. Then all replicas must show the same state, and exit by closing their stores. */
  async finish(): Promise<History> {
    for (const { process } of this.#replicas) process.child.stdin.write("stop\n");
    await this.#untilAll("all have stopped", ({ stopped }) => stopped);
    await sleep(MAX_STALENESS_MS + 1);
    const start = now();
    for (const { process } of this.#replicas) process.child.stdin.end("audit\n");
    await this.#untilAll("all have exited", ({ states, stderr }) => states && stderr === "");
    const parts = [0, 1].map((registry) => this.#replicas.flatMap(({ states }) => states[registry]));
    this.history.operations.push({ name: "audit", store: "all", start, end: now(), outcome: "ok", parts });
    return this.history;
  }

  kill(): void {
    for (const { process } of this.#replicas) process.child.kill("SIGKILL");
    rmSync(this.#folder, { recursive: true, force: true, maxRetries: 3 });
  }

  #untilAll(what: string, holds: (replica: Replica, slot: number) => unknown): Promise<void> {
    return until(what, () => {
      const crashed = this.#replicas.find(({ stderr }) => stderr);
      if (crashed) throw new Error(`A replica ended with:\n${crashed.stderr}`);
      return this.#replicas.every(holds);
    }).catch((error) => {
      const last = this.history.operations.findLast((operation) => operation.error);
      throw new Error(`${error.message} The last error, on ${last?.store}, was ${last?.error}`);
    });
  }

  #start(slot: number): void {
    const serial = this.#started++;
    const options = { timeoutMs: TIMEOUT_MS, cache: CACHES[slot], ...this.#optionsOf(slot) };
    const setup = { name: `p${serial}`, slot, seed: this.#seed * 1000 + serial, ...options };
    const process = startNode(["--import", "tsx", PROGRAM, JSON.stringify(setup)], {
      timeoutMs: 0,
      env: { TMPDIR: this.#folder },
    });
    const replica: Replica = { process, answered: new Map() };
    this.#replicas[slot] = replica;
    void this.#record(replica);
  }

  async #record(replica: Replica): Promise<void> {
    const unfinished = new Map<string, Operation>();
    for (;;) {
      const line = await replica.process.nextLine().catch(() => "");
      // A kill can cut the last line short.
      if (!line.endsWith("}")) break;
      const { id, ...message } = JSON.parse(line);
      if (!id) Object.assign(replica, message);
      else if (!message.outcome) unfinished.set(id, message);
      else {
        unfinished.delete(id);
        this.history.operations.push(message);
        if (message.writes && !["unknown", "unwritten"].includes(message.outcome))
          replica.answered.set(message.store, message.start);
      }
    }
    for (const write of unfinished.values()) {
      this.history.operations.push({ ...write, outcome: "unknown", end: now() + TIMEOUT_MS });
    }
    replica.stderr = (await replica.process.exited).stderr;
  }
}
