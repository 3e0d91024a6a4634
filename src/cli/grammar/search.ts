import { type Command, Option } from "commander";
import { MAX_PAGE_SIZE } from "../../apps/model/limits.ts";
import { nonEmpty, wholeNumber } from "../options.ts";
import { run } from "./run.ts";

export function defineSearch(program: Command): void {
  program
    .command("search")
    .description("find apps and actions, best first")
    .argument("<words...>", "such as: send email")
    .addOption(new Option("--kind <kind>", "only apps, or only actions").choices(["app", "action"]))
    .option("--category <name>", "only apps in this category, and their actions", nonEmpty)
    .option("--limit <count>", "the most to show (default: 20)", wholeNumber(1, MAX_PAGE_SIZE))
    .action(run(() => import("../commands/search.ts"), "search"));
}
