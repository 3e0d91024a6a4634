// A version's body: what most reads need as JSON, and the rest compressed, to be decoded when it is first read.
import { inspect } from "node:util";
import { constants, deflateRawSync, inflateRawSync } from "node:zlib";
import type { AppVersion, VersionRef } from "../../apps/types.ts";
import { asciiJson, deepFreeze } from "../../core/json.ts";
import { CACHE_ENTRY, memoryOf, ownCopy } from "../../core/memory.ts";
import { Damage } from "../errors.ts";
import { decode, frame, payloadOf, SPLIT_BODY } from "./codec.ts";

/** A list over HTTP reads the second group and not the first, which is nine tenths of an app. */
const GROUPS = [["actions"], ["auth", "triggers", "health"]] as const;
const GROUP_OF = new Map<string, number>(GROUPS.flatMap((keys, group) => keys.map((key) => [key, group])));
/** The payload starts with two 32-bit numbers for the light part and for each group: its length, and its memory once decoded. */
const TABLE_BYTES = 8 * (1 + GROUPS.length);

type BodyFields = Record<string, unknown>;

/** Hears how much memory a body takes: at once, and again each time that it grows. */
export type Weigh = (body: AppVersion, bytes: number) => void;

export function encodeBody(body: AppVersion): Buffer {
  // A 0 holds each heavy field's place, so that the keys keep their order.
  const light: BodyFields = { ...body };
  const groups = GROUPS.map((keys) => {
    const present = keys.filter((key) => key in body);
    for (const key of present) light[key] = 0;
    return Object.fromEntries(present.map((key) => [key, body[key]]));
  });
  const table = Buffer.alloc(TABLE_BYTES);
  const parts = [light, ...groups].map((value, index) => {
    const text = asciiJson(value);
    const part = index === 0 ? Buffer.from(text) : deflateRawSync(text);
    table.writeUInt32BE(part.length, 8 * index);
    table.writeUInt32BE(Math.ceil(memoryOf(value)), 8 * index + 4);
    return part;
  });
  return frame(SPLIT_BODY, table, ...parts);
}

/** With `weigh` the body is for a cache, and is deep-frozen. */
export function decodeBody(record: Buffer, { id, version }: VersionRef, weigh?: Weigh): AppVersion {
  const isSplit = record[0] === SPLIT_BODY;
  const payload = isSplit ? payloadOf(record, "a body") : undefined;
  const fields = payload
    ? JSON.parse(payload.toString("latin1", TABLE_BYTES, TABLE_BYTES + payload.readUInt32BE(0)))
    : decode(record, "a body");
  if (fields.id !== id || fields.version !== version) throw new Damage("a body is that of another version");
  if (payload) return new HeavyParts(fields, payload, weigh).body;
  if (!weigh) return fields;
  const body = deepFreeze(ownCopy(fields));
  weigh(body, CACHE_ENTRY + memoryOf(body));
  return body;
}

const HEAVY = Symbol("heavy parts");

// All bodies share these descriptors, and so one hidden class. With them a body acts as plain data.
const accessors = (isFrozen: boolean) =>
  new Map([...GROUP_OF].map(([key, group]) => [key, accessorOf(key, group, isFrozen)]));
const FROZEN_ACCESSORS = accessors(true);
const ACCESSORS = accessors(false);
const AS_DATA = { enumerable: true, configurable: true, writable: true };
const SHOWN_WHOLE = {
  value(this: object) {
    return { ...this };
  },
};

function accessorOf(key: string, group: number, isFrozen: boolean): PropertyDescriptor {
  function get(this: { [HEAVY]: HeavyParts }) {
    return this[HEAVY].group(group)[key];
  }
  function set(this: object, value: unknown) {
    Object.defineProperty(this, key, { ...AS_DATA, value });
  }
  return { enumerable: true, configurable: true, get, set: isFrozen ? undefined : set };
}

class HeavyParts {
  readonly body: AppVersion;
  /** Each is its compressed bytes until it is read. As text they lie on the heap, and hold on to no socket's buffer. */
  readonly #groups: (string | BodyFields)[];
  readonly #growth: number[];
  readonly #weigh: Weigh | undefined;
  #bytes: number;

  constructor(light: BodyFields, payload: Buffer, weigh: Weigh | undefined) {
    let end = TABLE_BYTES + payload.readUInt32BE(0);
    this.#bytes = CACHE_ENTRY + payload.readUInt32BE(4) + payload.length - end;
    this.#groups = GROUPS.map((_, group) => {
      const start = end;
      end += payload.readUInt32BE(8 * group + 8);
      return payload.toString("latin1", start, end);
    });
    this.#growth = GROUPS.map(
      (_, group) => payload.readUInt32BE(8 * group + 12) - payload.readUInt32BE(8 * group + 8),
    );
    this.#weigh = weigh;

    const body: BodyFields = {};
    for (const key in light) {
      const value = weigh ? deepFreeze(light[key]) : light[key];
      const descriptor =
        (weigh ? FROZEN_ACCESSORS : ACCESSORS).get(key) ?? (key === "__proto__" && { ...AS_DATA, value });
      if (descriptor) Object.defineProperty(body, key, descriptor);
      else body[key] = value;
    }
    Object.defineProperty(body, HEAVY, { value: this });
    Object.defineProperty(body, inspect.custom, SHOWN_WHOLE);
    this.body = body as unknown as AppVersion;
    weigh?.(Object.freeze(this.body), this.#bytes);
  }

  group(index: number): BodyFields {
    const held = this.#groups[index] as string | BodyFields;
    if (typeof held !== "string") return held;
    // The text is about as long as its memory, and one chunk needs no joining.
    const chunkSize = Math.max((this.#growth[index] as number) + held.length, constants.Z_MIN_CHUNK);
    const fields = JSON.parse(inflateRawSync(Buffer.from(held, "latin1"), { chunkSize }).toString("latin1"));
    this.#groups[index] = fields;
    if (!this.#weigh) return fields;
    this.#bytes += this.#growth[index] as number;
    this.#weigh(this.body, this.#bytes);
    return deepFreeze(fields);
  }
}
