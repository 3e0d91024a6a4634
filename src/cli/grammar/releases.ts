import type { Command } from "commander";
import { MAX_PAGE_SIZE } from "../../apps/model/limits.ts";
import { addAttributionOptions, nonEmpty, repeatable, wholeNumber } from "../options.ts";
import { SOURCE_HELP } from "./apps.ts";
import { run } from "./run.ts";

export function defineReleaseCommands(program: Command): void {
  const releasing = () => import("../commands/release.ts");
  const auditing = () => import("../commands/history.ts");
  const fromSource = (name: string) =>
    program
      .command(name)
      .argument("<source>", SOURCE_HELP)
      .option("--path <path>", "only this entry of the pack, retiring nothing; may be repeated", repeatable)
      .option("--strict", "fail if there is any risk");
  const paged = (name: string) =>
    program
      .command(name)
      .option("--limit <count>", "lines on a page (default: 50)", wholeNumber(1, MAX_PAGE_SIZE))
      .option("--cursor <cursor>", "start where an earlier page ended");

  fromSource("plan")
    .description("show what a deploy would change, and what that may break")
    .action(run(releasing, "plan"));
  addAttributionOptions(fromSource("deploy"))
    .description("install or upgrade a pack or an app, on every replica at one instant")
    .option("--expect <digest>", "only if this is still the plan", nonEmpty)
    .option("-y, --yes", "do not ask about risks")
    .action(run(releasing, "deploy"));
  addAttributionOptions(program.command("rollback"))
    .description("undo a release")
    .argument("[release]", "its number (default: the newest)", wholeNumber(1, Number.MAX_SAFE_INTEGER))
    .action(run(releasing, "rollback"));
  paged("releases").description("list releases, newest first").action(run(auditing, "releases"));
  paged("history")
    .description("list every write, newest first")
    .argument("[id]", "only to this app")
    .action(run(auditing, "history"));
  program
    .command("export <file>")
    .description("write the apps to one file, as of one moment")
    .action(run(releasing, "exportFile"));
  addAttributionOptions(program.command("import <file>"))
    .description("take in an exported file as a release")
    .option("--dry-run", "show what would change, and write nothing")
    .action(run(releasing, "importFile"));
}
