import fc from "fast-check";
import semver from "semver";
import { expect, test } from "vitest";
import { comparePrecedence, isVersion, parseRange, pickInRanges } from "../../src/apps/model/semver.ts";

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

test("a range picks what a plain search from the top would", () => {
  const small = fc
    .tuple(fc.nat(2), fc.nat(2), fc.nat(1), fc.constantFrom("", "", "-rc.1", "-rc.2", "+b"))
    .map(([major, minor, patch, tail]) => `${major}.${minor}.${patch}${tail}`);
  const term = fc.oneof(
    fc.tuple(fc.constantFrom("", "=", "^", "~", "<", "<=", ">", ">="), small).map((parts) => parts.join("")),
    fc.constantFrom("*", "", "1.x", "0.1", "1.0.0 - 2.1.0"),
  );
  const range = fc
    .array(fc.array(term, { minLength: 1, maxLength: 2 }), { minLength: 1, maxLength: 3 })
    .map((alternatives) => alternatives.map((terms) => terms.join(" ")).join(" || "))
    .filter(semver.validRange);
  fc.assert(
    fc.property(fc.uniqueArray(small, { maxLength: 30 }), range, (numbers, text) => {
      const versions = numbers.sort(semver.rcompare).map((version) => ({ version }));
      const expected = versions.find(({ version }) => semver.satisfies(version, text));
      expect(pickInRanges([parseRange(text)], { version: "9.9.9-never" }, versions)).toBe(expected);
    }),
    { seed: 1, numRuns: 3000 },
  );
});
