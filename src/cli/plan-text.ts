// A plan or a release, for a person.
import { styleText } from "node:util";
import { printable } from "../core/errors.ts";
import type { Release, ReleaseChange } from "../index.ts";
import { count } from "./output.ts";
import { table } from "./table.ts";

type CatalogDifference = Pick<Release, "changes" | "unchanged" | "failed">;

const LOOKS = {
  added: { sign: "+", colour: "green" },
  updated: { sign: "~", colour: "yellow" },
  retired: { sign: "-", colour: "red" },
} as const;
const TYPES = Object.keys(LOOKS) as ReleaseChange["type"][];

/** Escaped already, and in colour where `stream` is a terminal. It ends in an empty line, unless it is empty. */
export function changesText({ changes, failed }: CatalogDifference, stream: NodeJS.WriteStream): string {
  const paint = (format: Parameters<typeof styleText>[0], text: string) =>
    styleText(format, printable(text), { stream });
  const sorted = TYPES.flatMap((type) => changes.filter((change) => change.type === type));
  const rows = table(
    sorted.map(({ type, id, from, to }) => [
      `  ${LOOKS[type].sign} ${id}`,
      [...new Set([from, to])].filter(Boolean).join(" → "),
    ]),
  );
  const blocks = [
    ...TYPES.map((type) => {
      const lines = rows
        .filter((_, index) => sorted[index]?.type === type)
        .map((row) => paint(LOOKS[type].colour, row));
      return titled(`${type.charAt(0).toUpperCase()}${type.slice(1)}`, lines);
    }),
    titled(
      "Risks",
      changes.flatMap(({ id, risks }) =>
        risks.length === 0
          ? []
          : [`  ${id}`, ...risks.map(({ message }) => `    ${paint("magenta", "!")} ${printable(message)}`)],
      ),
    ),
    titled(
      "Failed",
      failed.map(({ path, optional, error }) =>
        paint("red", `  x ${path}${optional ? " (optional)" : ""}: ${error.message} [${error.code}]`),
      ),
    ),
  ];
  return blocks.join("");

  function titled(title: string, lines: string[]): string {
    return lines.length === 0 ? "" : `${paint("bold", `${title}:`)}\n${lines.join("\n")}\n\n`;
  }
}

export function countRisks({ changes }: CatalogDifference): number {
  return changes.reduce((sum, { risks }) => sum + risks.length, 0);
}

/** Such as "2 added, 1 updated, 0 retired, 5 unchanged; 3 risks". */
export function totalsText(difference: CatalogDifference): string {
  const { changes, unchanged, failed } = difference;
  const totals = [
    ...TYPES.map((type) => `${changes.filter((change) => change.type === type).length} ${type}`),
    `${unchanged} unchanged`,
  ];
  if (failed.length > 0) totals.push(`${failed.length} failed`);
  const risks = countRisks(difference);
  return totals.join(", ") + (risks > 0 ? `; ${count(risks, "risk")}` : "");
}
