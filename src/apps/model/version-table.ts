import type { VersionRef } from "../types.ts";
import { Handle } from "./handle.ts";

/** An app's versions, without their bodies. */
export class VersionTable {
  readonly highestFirst: readonly VersionRef[];
  readonly #byNumber = new Map<string, VersionRef>();

  constructor(highestFirst: readonly VersionRef[]) {
    this.highestFirst = highestFirst.map((ref) => new Handle(ref));
    for (const ref of this.highestFirst) this.#byNumber.set(ref.version, ref);
  }

  get(version: string): VersionRef | undefined {
    return this.#byNumber.get(version);
  }
}
