import type { VersionRef } from "../types.ts";

/** A frozen `VersionRef` on which the load cache may leave its entry, to find it again without a lookup. */
export class Handle implements VersionRef {
  #note: unknown;
  readonly id: string;
  readonly version: string;
  readonly writeId: string;

  constructor({ id, version, writeId }: VersionRef) {
    this.id = id;
    this.version = version;
    this.writeId = writeId;
    Object.freeze(this);
  }

  static noteOn(ref: object): unknown {
    return #note in ref ? ref.#note : undefined;
  }

  static leaveNote(ref: object, note: unknown): void {
    if (#note in ref) ref.#note = note;
  }
}
