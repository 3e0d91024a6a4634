// The command line's grammar. A command's code is imported when it runs, which keeps start-up short.

import { createRequire } from "node:module";
import { Command, Option } from "commander";
import { MAX_PAGE_SIZE } from "../apps/model/limits.ts";
import { defineEntryCommands } from "./grammar/entries.ts";
import { run } from "./grammar/run.ts";
import { defineSearch } from "./grammar/search.ts";
import { addScopeOptions, addStoreOptions, nonEmpty, repeatable, wholeNumber } from "./options.ts";

export function createProgram(): Command {
  const { version } = createRequire(import.meta.url)("../../package.json");
  const program = new Command("hotshelf")
    .description("A registry of versioned apps and entries, shared through Redis.")
    .version(version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: () => {} });

  defineAppCommands(program);
  defineSearch(program);
  defineServe(program);
  for (const command of [program, ...program.commands]) addScopeOptions(command);
  defineUpkeep(program);
  const entries = defineEntryCommands(program);
  for (const command of [program, ...program.commands, ...entries.commands]) addStoreOptions(command);
  return program;
}

function defineAppCommands(program: Command): void {
  const importing = () => import("./commands/register.ts");
  const reading = () => import("./commands/read.ts");
  const changing = () => import("./commands/change.ts");

  program
    .command("register")
    .description("register an app, or each app of a pack")
    .argument("<source>", "a folder, or github:, gitlab: or bitbucket:owner/repo[@ref][#sub/path]")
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
    .action(run(() => import("./commands/list.ts"), "list"));
  program
    .command("get <id>")
    .description("show an app")
    .option("--version <range>", "show this version, or the one that an npm range selects", nonEmpty)
    .action(run(reading, "get"));
  program.command("versions <id>").description("list an app's versions").action(run(reading, "versions"));
  program
    .command("refresh <id>")
    .description("read an app's source again, and store what changed")
    .addOption(
      new Option("--bump <part>", "what to raise if the source changed under the same version")
        .choices(["patch", "minor", "major"])
        .default("patch"),
    )
    .action(run(importing, "refresh"));
  program
    .command("set-latest <id> <version>")
    .description("roll back or promote")
    .action(run(changing, "setLatest"));
  program
    .command("lifecycle <id>")
    .description('override what the publisher declares; "none" removes an override')
    .option("--maturity <level>", "alpha, beta, stable, deprecated or none")
    .option("--visibility <level>", "private, unlisted, public or none")
    .option("--successor <id>", "the app that replaces it, or none")
    .action(run(changing, "lifecycle"));
  program
    .command("unregister <id>")
    .description("remove one version, or the whole app")
    .option("--version <version>", "the version to remove", nonEmpty)
    .addOption(new Option("--all-versions", "remove the whole app").conflicts("version"))
    .option("-y, --yes", "do not ask first")
    .action(run(changing, "unregister"));
  program
    .command("watch")
    .description("print changes as they happen, on any replica")
    .action(run(() => import("./commands/watch.ts"), "watch"));
}

function defineServe(program: Command): void {
  program
    .command("serve")
    .description("serve the app registry over HTTP")
    .option(
      "--host <address>",
      "the address to listen on; beyond loopback it needs a token",
      nonEmpty,
      "127.0.0.1",
    )
    .option("--port <port>", "the port; 0 picks a free one", wholeNumber(0, 65_535), 8080)
    .option("--token <token>", "the bearer token that writes need (default: HOTSHELF_TOKEN)", nonEmpty)
    .option("--memory", "keep the registry in this process, without Redis")
    .option("--import-root <folder>", "the one folder of this disk that imports may name", nonEmpty)
    .action(run(() => import("./commands/serve.ts"), "serve"));
}

function defineUpkeep(program: Command): void {
  const commands = () => import("./commands/upkeep.ts");

  program
    .command("verify")
    .description("check the stored data of both registries, and name what is damaged")
    .option("--repair", "rebuild what can be derived, and ask before dropping what cannot")
    .option("-y, --yes", "with --repair, do not ask first")
    .action(run(commands, "verify"));
  program
    .command("migrate")
    .description("move both registries from the storage format of 0.1.0 to the current one")
    .action(run(commands, "migrate"));
  program
    .command("replicas")
    .description("show or reset how many Redis replicas writes wait for")
    .argument("[count]", "the new count", wholeNumber(0, 1000))
    .action(run(commands, "replicas"));
}
