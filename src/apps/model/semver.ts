import Range from "semver/classes/range.js";
import { ascending, bisect } from "../../core/compare.ts";
import { invalidQuery, quote } from "../../core/errors.ts";
import { checkName } from "./arguments.ts";

const NUMBER = "0|[1-9]\\d*";
const IDENTIFIER = `(?:${NUMBER}|\\d*[A-Za-z-][\\dA-Za-z-]*)`;
// The semver package also accepts "v1.0.0" and surrounding spaces, which must not become keys.
const STRICT_VERSION = new RegExp(
  `^(${NUMBER})\\.(${NUMBER})\\.(${NUMBER})(?:-(${IDENTIFIER}(?:\\.${IDENTIFIER})*))?(?:\\+[\\dA-Za-z-]+(?:\\.[\\dA-Za-z-]+)*)?$`,
);

export function isVersion(text: string): boolean {
  const parts = STRICT_VERSION.exec(text);
  return parts?.slice(1, 4).every((part) => Number.isSafeInteger(Number(part))) ?? false;
}

/**
 * ASCII text whose byte order is SemVer precedence, so that Lua and sorted sets can order versions
 * without parsing them. Part of the storage format.
 */
export function precedenceKey(version: string): string {
  const [, major = "", minor = "", patch = "", prerelease] = STRICT_VERSION.exec(version) ?? [];
  const tail = prerelease?.split(".").map((part) => (/^\d+$/.test(part) ? `1${sized(part)}` : `2${part}!`));
  return sized(major) + sized(minor) + sized(patch) + (tail?.join("") ?? "~");
}

/** A longer number is a larger one, whatever its digits. */
function sized(digits: string): string {
  return digits.length.toString(16).padStart(2, "0") + digits;
}

export function comparePrecedence(a: string, b: string): number {
  return ascending(precedenceKey(a), precedenceKey(b));
}

export function bumpVersion(version: string, part: "patch" | "minor" | "major"): string {
  const [major = 0, minor = 0, patch = 0] = version.split(/[.+-]/, 3).map(Number);
  if (part === "major") return `${major + 1}.0.0`;
  return part === "minor" ? `${major}.${minor + 1}.0` : `${major}.${minor}.${patch + 1}`;
}

/** The first number after those in `taken` for other content under `version`. It has the same precedence. */
export function nextRevision(version: string, taken: readonly string[]): string {
  const stem = `${version}${version.includes("+") ? "." : "+"}r`;
  let highest = 1;
  for (const each of taken) {
    const digits = each.slice(stem.length);
    if (each.startsWith(stem) && /^\d{1,15}$/.test(digits)) highest = Math.max(highest, Number(digits));
  }
  return stem + (highest + 1);
}

export function parseRange(range: unknown): Range {
  checkName("The version", range);
  try {
    return new Range(range);
  } catch {
    const expected = 'exact or an npm range such as "^1.2.0"';
    throw invalidQuery(`The version must be ${expected}, but is ${quote(range)}`);
  }
}

/** The version that meets every range, and is not withdrawn. As in npm, `latest` wins where it fits, so that a rollback holds. */
export function pickInRanges<T extends { version: string; withdrawn?: boolean }>(
  ranges: readonly Range[],
  latest: T,
  highestFirst: readonly T[],
): T | undefined {
  const fits = (version: string) => ranges.every((range) => range.test(version));
  if (!latest.withdrawn && fits(latest.version)) return latest;
  const versionAt = (index: number) => (highestFirst[index] as T).version;
  let best = highestFirst.length;
  // Each alternative of a range is an interval: bisect to its top, then go down within it.
  for (const comparators of (ranges[0] as Range).set) {
    const isTooHigh = (index: number) =>
      comparators.some(({ operator, semver, value }) => {
        const order = value === "" ? -1 : -semver.compare(versionAt(index));
        return operator === "<" ? order >= 0 : !operator.startsWith(">") && order > 0;
      });
    for (let index = bisect(0, best, isTooHigh); index < best; index++) {
      if (!comparators.every((comparator) => comparator.test(versionAt(index)))) break;
      if (!highestFirst[index]?.withdrawn && fits(versionAt(index))) best = index;
    }
  }
  return highestFirst[best];
}
