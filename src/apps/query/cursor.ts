import { RegistryError } from "../../core/errors.ts";
import type { Order } from "./order.ts";

// A cursor is its order's tag, the last position in base64url, and a checksum of both.
// It holds nothing of the replica that made it, so it works on any other.
const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const CHECKSUM_LENGTH = 5;
const MAX_CURSOR_LENGTH = 4096;

export function encodeCursor(order: Order, position: string): string {
  const body = order.tag + Buffer.from(position, "latin1").toString("base64url");
  return body + checksum(body, body.length);
}

export function decodeCursor(order: Order, cursor: unknown): string {
  const end =
    typeof cursor === "string" && cursor.length <= MAX_CURSOR_LENGTH ? cursor.length - CHECKSUM_LENGTH : 0;
  if (typeof cursor !== "string" || end < 2 || !cursor.endsWith(checksum(cursor, end))) {
    throw new RegistryError(
      "invalid_cursor",
      "The cursor is damaged. Pass nextCursor as it came, or start again.",
    );
  }
  if (cursor[0] !== order.tag) {
    throw new RegistryError(
      "invalid_cursor",
      "The cursor is from another sort order. Keep sort the same for a walk.",
    );
  }
  return Buffer.from(cursor.slice(1, end), "base64url").toString("latin1");
}

/** FNV-1a: it notices damage, and need not resist forgery, since a position grants nothing. */
function checksum(text: string, length: number): string {
  let hash = 0x811c9dc5;
  for (let index = 0; index < length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  const letter = (shift: number) => ALPHABET.charCodeAt((hash >>> shift) & 63);
  return String.fromCharCode(letter(0), letter(6), letter(12), letter(18), letter(24));
}
