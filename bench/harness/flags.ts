import { Command, InvalidArgumentError, Option } from "commander";
import { SUITES } from "../suites/index.ts";

export interface Flags {
  suites?: string[];
  cases?: string;
  sizes?: number[];
  full?: boolean;
  smoke?: boolean;
  rounds?: number;
  turnMs?: number;
  json?: string;
  compare?: string;
  chart?: string;
  profile?: string;
  redis?: string;
  pack?: string;
}

function wholeNumber(text: string, least = 1): number {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`Expected a whole number, ${least} or more.`);
}

function suiteNames(text: string): string[] {
  const names = text.split(",");
  if (names.every((name) => Object.hasOwn(SUITES, name))) return names;
  throw new InvalidArgumentError(`The suites are ${Object.keys(SUITES).join(", ")}.`);
}

export function parseFlags(): Flags {
  const suites = Object.entries(SUITES).map(
    ([name, { about, short }]) => `  ${short ? "*" : " "} ${name.padEnd(10)} ${about}`,
  );
  const command = new Command("npm run bench --")
    .description("Measures the built package beside its rivals, and prints each ratio beside its target.")
    .option("--suites <names>", "these suites, comma-separated, with all their cases", suiteNames)
    .option("--cases <text>", "only the cases whose name holds this text")
    .option("--sizes <apps>", "catalog sizes, comma-separated (default: 10000)", (text) => [
      ...new Set(text.split(",").map((size) => wholeNumber(size, 120))),
    ])
    .option("--full", "every suite and case, at 247, 10,000 and 100,000 apps")
    .addOption(new Option("--smoke", "every suite and case, tiny, to see that they run").conflicts("full"))
    .option("--rounds <count>", "turns that each contender gets", (text) => wholeNumber(text))
    .option("--turn-ms <ms>", "the length of a turn", (text) => wholeNumber(text))
    .option("--json <file>", "write the results")
    .option("--compare <file>", "show the results of an earlier --json beside these")
    .option("--chart <file>", "draw the get, page and ids suites as SVG")
    .option("--profile <folder>", "write a .cpuprofile of hotshelf's side of each case")
    .option("--redis <url>", "use this Redis, within a namespace that is removed afterwards")
    .option("--pack <folder>", "the pack to register, instead of a generated one")
    .addHelpText("after", `\nSuites (* in the default run):\n${suites.join("\n")}`)
    .addHelpText(
      "after",
      "\nHOTSHELF_CATALOG names a .jsonl or .jsonl.gz file of { manifest, actions, auth }.",
    )
    .parse();
  const flags = command.opts<Flags>();
  if (flags.redis !== undefined && !(/^rediss?:\/\/./.test(flags.redis) && URL.canParse(flags.redis))) {
    command.error("error: --redis takes a redis:// or rediss:// URL.");
  }
  return flags;
}
