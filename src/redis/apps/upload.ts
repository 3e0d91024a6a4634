import type { ReleaseDraft, VersionContent } from "../../apps/types.ts";
import { slices } from "../../core/slices.ts";
import { encodeContent } from "../format/apps.ts";
import type { Argument } from "../transport/scripts.ts";
import type { WriteOnce } from "../transport/write-once.ts";

/** They are compressed side by side. */
const ENCODED_AT_ONCE = 16;
/** Keeps each write short for Redis, and well within its timeout on a slow link. */
const BYTES_AT_ONCE = 512 * 1024;

/** The content of one release on its way to Redis. Only the small version records stay in memory. */
export class Upload {
  readonly prefix: string;
  hasBegun = false;
  readonly #writes: WriteOnce;
  readonly #records = new Map<string, Buffer[]>();

  constructor(writes: WriteOnce, prefix: string) {
    this.#writes = writes;
    this.prefix = prefix;
  }

  async send(contents: ReleaseDraft["contents"]): Promise<void> {
    const batch: VersionContent[] = [];
    for await (const content of contents) {
      batch.push(content);
      if (batch.length === ENCODED_AT_ONCE) await this.#send(batch.splice(0));
    }
    await this.#send(batch);
  }

  recordsOf(id: string): Buffer[] {
    return this.#records.get(id) ?? [];
  }

  async #send(batch: VersionContent[]): Promise<void> {
    const encoded = await Promise.all(
      batch.map(async (content) => ({ id: content.version.id, ...(await encodeContent(content)) })),
    );
    for (const { id, record } of encoded) {
      const records = this.recordsOf(id);
      records.push(record);
      this.#records.set(id, records);
    }
    for (const slice of slices(encoded, BYTES_AT_ONCE, ({ content }) => sizeOf(content))) {
      this.hasBegun = true;
      await this.#writes.run("upload", [this.prefix, ...slice.flatMap(({ content }) => content)]);
    }
  }
}

function sizeOf(args: Argument[]): number {
  return args.reduce((bytes, { length }) => bytes + length, 0);
}
