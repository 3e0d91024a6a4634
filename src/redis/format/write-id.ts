// A write id ends in the sizes of its body and its code, so that a fetch knows beforehand what it will bring.
import { randomId } from "../../core/random-id.ts";

const KIB = 1024;
/** For an id of format 1, which tells none, and for an icon. */
const GUESSED_BYTES = 64 * KIB;

export function newWriteId(body: Buffer, code: Buffer | undefined): string {
  return [randomId(), Math.ceil(body.length / KIB), Math.ceil((code?.length ?? 0) / KIB)].join(".");
}

export function storedBytes(writeId: string, key: "bodies" | "code" | "icons"): number {
  const size = writeId.split(".")[key === "bodies" ? 1 : 2];
  return size === undefined ? GUESSED_BYTES : Number(size) * KIB;
}
