import { type Command, Option } from "commander";
import { MAX_PAGE_SIZE } from "../../apps/model/limits.ts";
import { addAttributionOptions, nonEmpty, repeatable, wholeNumber } from "../options.ts";
import { run } from "./run.ts";

export const SOURCE_HELP = "a folder, or github:, gitlab: or bitbucket:owner/repo[@ref][#sub/path]";

export function defineAppCommands(program: Command): void {
  const importing = () => import("../commands/register.ts");
  const reading = () => import("../commands/read.ts");
  const changing = () => import("../commands/change.ts");

  addAttributionOptions(program.command("register"))
    .description("register an app, or each app of a pack")
    .argument("<source>", SOURCE_HELP)
    .option("--path <path>", "only this entry of the pack; may be repeated", repeatable)
    .option("--no-promote", "store the version without making it the latest")
    .action(run(importing, "register"));
  program
    .command("list")
    .description("list apps, a page at a time")
    .argument("[text]", "a part of the id or the name")
    .option("--category <name>", "only apps in this category")
    .option("--interface <id>", "only apps that declare this interface")
    .option("--maturity <level>", "alpha, beta, stable or deprecated")
    .option("--visibility <levels>", 'any of private, unlisted and public (default: "public,unlisted")')
    .option("--sort <order>", 'name, -name, recent or -recent (default: "name")')
    .option("--limit <count>", "apps on a page (default: 50)", wholeNumber(1, MAX_PAGE_SIZE))
    .option("--cursor <cursor>", "start where an earlier page ended")
    .addOption(new Option("--all", "every page").conflicts("limit"))
    .option("--summaries", "with --json, leave out manifests and actions")
    .action(run(() => import("../commands/list.ts"), "list"));
  program
    .command("get <id>")
    .description("show an app")
    .option("--version <range>", "show this version, or the one that an npm range selects", nonEmpty)
    .action(run(reading, "get"));
  program.command("versions <id>").description("list an app's versions").action(run(reading, "versions"));
  addAttributionOptions(program.command("refresh <id>"))
    .description("read an app's source again, and store what changed")
    .addOption(
      new Option("--bump <part>", "what to raise if the source changed under the same version")
        .choices(["patch", "minor", "major"])
        .default("patch"),
    )
    .action(run(importing, "refresh"));
  addAttributionOptions(program.command("set-latest <id> <version>"))
    .description("roll back or promote")
    .action(run(changing, "setLatest"));
  addAttributionOptions(program.command("lifecycle <id>"))
    .description('override what the publisher declares; "none" removes an override')
    .option("--maturity <level>", "alpha, beta, stable, deprecated or none")
    .option("--visibility <level>", "private, unlisted, public or none")
    .option("--successor <id>", "the app that replaces it, or none")
    .action(run(changing, "lifecycle"));
  addAttributionOptions(program.command("unregister <id>"))
    .description("remove one version, or the whole app")
    .option("--version <version>", "the version to remove", nonEmpty)
    .addOption(new Option("--all-versions", "remove the whole app").conflicts("version"))
    .option("-y, --yes", "do not ask first")
    .action(run(changing, "unregister"));
  addAttributionOptions(program.command("withdraw <id> <version>"))
    .description("take a version out of range picks; it still loads by its number")
    .option("--undo", "put it back")
    .action(run(changing, "withdraw"));
  addAttributionOptions(program.command("remove-owner"))
    .description("remove the apps, releases and history of a tenant with its users, or of one user")
    .argument("[tenant]", "default: --tenant", nonEmpty)
    .argument("[subject]", "default: --subject", nonEmpty)
    .option("-y, --yes", "do not ask first")
    .action(run(changing, "removeOwner"));
  program
    .command("watch")
    .description("print changes as they happen, on any replica")
    .action(run(() => import("../commands/watch.ts"), "watch"));
}
