import { quote } from "../../core/errors.ts";
import { EntryError } from "../model/errors.ts";

const SEGMENT = /^(?:\*\*?|[^*()|]+|\([^*()|]+(?:\|[^*()|]+)*\))$/;

/** Matches kinds by dot-separated segment: `*` is one, `**` any number, `(a|b)` a choice. */
export function kindTest(pattern: unknown): (kind: string) => boolean {
  if (typeof pattern !== "string" || !pattern.split(".").every((segment) => SEGMENT.test(segment))) {
    const rule = 'Each dot-separated segment must be a name, "*", "**" or "(a|b)".';
    throw new EntryError("INVALID", `${quote(pattern)} is not a kind pattern. ${rule}`);
  }
  const steps = pattern.split(".").map((segment) => segment.replace(/[()]/g, "").split("|"));
  return (kind) => {
    const segments = kind.split(".");
    /** How many segments the pattern so far can have taken, ascending. */
    let taken = [0];
    for (const choices of steps) {
      const fewest = taken[0];
      if (fewest === undefined) return false;
      taken =
        choices[0] === "**"
          ? Array.from({ length: segments.length - fewest + 1 }, (_, more) => fewest + more)
          : taken
              .filter(
                (n) => n < segments.length && (choices[0] === "*" || choices.includes(segments[n] as string)),
              )
              .map((n) => n + 1);
    }
    return taken.at(-1) === segments.length;
  };
}
