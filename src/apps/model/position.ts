// A position is a row's place in one order, as text that is at once comparable and nearly a cursor:
// the sort key's UTF-8 bytes in hex, so that `<` agrees with Redis; a checksum; and one last letter.
// A cursor swaps that letter for one that sorts just after or just before it, so a page seeks by the
// cursor as it is, with no decoding. It holds nothing of the replica that made it.
const CHECKSUM_LENGTH = 5;
const TAIL_LENGTH = CHECKSUM_LENGTH + 1;
const ROW_LETTER = "m";
const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

/** Each field ends in a zero byte, which none can hold, so no position begins with another. */
export function makePosition(...fields: string[]): string {
  return positionOfHex(Buffer.from(`${fields.join("\0")}\0`).toString("hex"));
}

export function positionOfHex(hex: string): string {
  const hash = hashOf(hex, hex.length);
  let tail = "";
  for (let index = 0; index < CHECKSUM_LENGTH; index++) tail += ALPHABET[(hash >>> (6 * index)) & 63];
  // Joining gives one flat string, which compares faster than a concatenation.
  return [hex, tail, ROW_LETTER].join("");
}

export function withLastLetter(position: string, letter: string): string {
  return position.slice(0, -1) + letter;
}

/** Whether a position or cursor is undamaged, its last letter aside. */
export function isSound(text: string): boolean {
  const end = text.length - TAIL_LENGTH;
  if (end <= 0) return false;
  const hash = hashOf(text, end);
  for (let index = 0; index < CHECKSUM_LENGTH; index++) {
    if (text.charCodeAt(end + index) !== ALPHABET.charCodeAt((hash >>> (6 * index)) & 63)) return false;
  }
  return true;
}

/** The fields of a position or cursor, each with its zero byte. */
export function bytesOf(text: string): Buffer {
  return Buffer.from(text.slice(0, -TAIL_LENGTH), "hex");
}

/** It notices damage, and need not resist forgery, since a position grants nothing. */
function hashOf(text: string, length: number): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash;
}
