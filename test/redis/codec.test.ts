import fc from "fast-check";
import { expect, test } from "vitest";
import { copyJson } from "../../src/core/json.ts";
import { decode, encode } from "../../src/redis/format/codec.ts";
import { runNode } from "../support/index.ts";

const AWKWARD = `[
  { "__proto__": { "a": 1 }, "constructor": 1, "toJSON": 2 },
  { "text": "half \\ud83d a pair", "\\udc00": 1 },
  "\\ufeff${"long ".repeat(40)}",
  [1e21, 9007199254740993, 4294967296, -2147483649, 0.1, [], {}, null, ""]
]`;

test("any JSON value comes back with the same text", () => {
  const roundTrip = (given) => {
    const value = copyJson(given, 2 ** 20, Error);
    expect(JSON.stringify(decode(encode(value), "a value"))).toBe(JSON.stringify(given));
  };
  JSON.parse(AWKWARD).forEach(roundTrip);
  fc.assert(fc.property(fc.jsonValue({ stringUnit: "binary" }), roundTrip), { seed: 1, numRuns: 500 });
});

test("awkward values also survive without msgpackr's native add-on", async () => {
  const program = `
    import { decode, encode } from "./dist/redis/format/codec.js";
    console.log(JSON.stringify(JSON.parse(process.env.VALUES).map((value) => decode(encode(value), "a value"))));`;
  const env = { MSGPACKR_NATIVE_ACCELERATION_DISABLED: "true", VALUES: AWKWARD };
  expect((await runNode(program, { env })).stdout.trim()).toBe(JSON.stringify(JSON.parse(AWKWARD)));
});

test("every changed byte and every cut is noticed", () => {
  const record = encode({ id: "com.example.app", numbers: [1, 2, 3] });
  for (let index = 0; index < record.length; index++) {
    const changed = Buffer.from(record);
    changed[index] ^= 3;
    for (const bytes of [changed, record.subarray(0, index)]) {
      expect(() => decode(bytes, "the sample")).toThrow(/the sample fails its checksum/);
    }
  }
});
