import { randomBytes } from "node:crypto";

const ID_BYTES = 12;
let pool = Buffer.alloc(0);

/** 16 URL-safe characters. */
export function randomId(): string {
  if (pool.length === 0) pool = randomBytes(ID_BYTES * 256);
  const id = pool.toString("base64url", 0, ID_BYTES);
  pool = pool.subarray(ID_BYTES);
  return id;
}
