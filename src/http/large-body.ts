import { paced } from "../core/pacer.ts";
import { type Encoded, keepLonger } from "./encoded.ts";

const CHUNK_BYTES = 64 * 1024;
/**
 * A socket may take megabytes without a wait, so clients take turns. A turn is long enough to fill one:
 * with shorter turns, bodies would push each other out of memory before much of any had been sent.
 */
const BURST_MS = 100;
const BYTES_PER_MS = 2 ** 20;

/** Reads and encodes a result once more. */
export type Remake = () => Promise<Encoded | undefined>;

/** A stretch of a reply: a few characters of ASCII, or a body after `skip` bytes, with the way to get it back. */
type BodyPart = string | { encoded: Encoded; remake?: Remake; skip?: number };

/**
 * Copies a chunk only when the client has room for it, and keeps no body alive meanwhile. So a client that
 * stops reading costs one chunk, and can go on at any time, unless what it was reading has changed.
 */
export function largeBody(parts: BodyPart[], length: number): ReadableStream<Uint8Array> {
  let index = 0;
  let offset = 0;
  let unsent = length;
  let burstEndsAt = 0;

  function startBurst(): void {
    burstEndsAt = performance.now() + BURST_MS;
  }

  async function nextChunk(): Promise<Buffer> {
    const chunk = Buffer.allocUnsafeSlow(Math.min(unsent, CHUNK_BYTES));
    for (let filled = 0; filled < chunk.length; ) {
      const part = parts[index] as BodyPart;
      if (typeof part !== "string") {
        while (part.encoded.body === undefined) {
          part.encoded = sameAs(part.encoded, await part.remake?.());
          startBurst();
        }
        keepLonger(part.encoded);
        offset ||= part.skip ?? 0;
      }
      const body = typeof part === "string" ? part : (part.encoded.body as string | Uint8Array);
      const end = Math.min(body.length, offset + chunk.length - filled);
      if (typeof body === "string") chunk.write(body.slice(offset, end), filled, "latin1");
      else chunk.set(body.subarray(offset, end), filled);
      filled += end - offset;
      offset = end === body.length ? 0 : end;
      if (offset === 0) index++;
    }
    unsent -= chunk.length;
    return chunk;
  }

  return new ReadableStream(
    {
      async pull(stream) {
        if (performance.now() > burstEndsAt) await paced(startBurst, unsent / BYTES_PER_MS);
        stream.enqueue(await nextChunk());
        if (unsent === 0) stream.close();
      },
    },
    { highWaterMark: 0 },
  );
}

function sameAs({ length, high, low }: Encoded, remade: Encoded | undefined): Encoded {
  if (remade?.length === length && remade.high === high && remade.low === low) return remade;
  throw new Error("A reply was broken off: its client read slowly, and meanwhile the answer changed.");
}
