import fc from "fast-check";
import semver from "semver";
import { expect, test } from "vitest";
import { comparePrecedence, isVersion } from "../../src/apps/model/semver.ts";

const number = fc.oneof(fc.nat(2), fc.constantFrom(9, 10, 99, 100, Number.MAX_SAFE_INTEGER)).map(String);
const identifier = fc.oneof(number, fc.constantFrom("a", "A", "a-b", "ab", "rc", "rc9", "rc10", "-", "0a"));
const version = fc
  .tuple(
    number,
    fc.nat(1),
    fc.nat(1),
    fc.array(identifier, { maxLength: 3 }),
    fc.constantFrom("", "+a", "+01"),
  )
  .map(
    ([major, minor, patch, pre, build]) =>
      `${major}.${minor}.${patch}${pre.length ? `-${pre.join(".")}` : ""}${build}`,
  );

test("precedence keys order versions as the semver package does", () => {
  const samePrefix = (a, b) => b.replace(/^[\d.]+/, a.match(/^[\d.]+/)[0]);
  fc.assert(
    fc.property(version, version, (a, b) => {
      expect(isVersion(a)).toBe(true);
      for (const other of [b, samePrefix(a, b)])
        expect(comparePrecedence(a, other)).toBe(semver.compare(a, other));
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test("prerelease numbers beyond 2^53 still compare by value", () => {
  expect(comparePrecedence("1.0.0-9007199254740993", "1.0.0-9007199254740992")).toBe(1);
});
