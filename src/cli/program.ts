// The command line's grammar. A command's code is imported when it runs, which keeps start-up short.

import { createRequire } from "node:module";
import { Command } from "commander";
import { defineAppCommands } from "./grammar/apps.ts";
import { defineCheck } from "./grammar/check.ts";
import { defineEntryCommands } from "./grammar/entries.ts";
import { defineReleaseCommands } from "./grammar/releases.ts";
import { run } from "./grammar/run.ts";
import { defineSearch } from "./grammar/search.ts";
import { addScopeOptions, addSetting, addStoreOptions, nonEmpty, wholeNumber } from "./options.ts";

export function createProgram(): Command {
  const { version } = createRequire(import.meta.url)("../../package.json");
  const program = new Command("hotshelf")
    .description("A registry of versioned apps and entries, shared through Redis.")
    .version(version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: () => {} });

  defineReleaseCommands(program);
  defineAppCommands(program);
  defineSearch(program);
  defineServe(program);
  for (const command of [program, ...program.commands]) addScopeOptions(command);
  defineUpkeep(program);
  const entries = defineEntryCommands(program);
  for (const command of [program, ...program.commands, ...entries.commands]) addStoreOptions(command);
  defineCheck(program);
  return program;
}

function defineServe(program: Command): void {
  const serve = program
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
  const atLeast = (min: number) => wholeNumber(min, Number.MAX_SAFE_INTEGER);
  addSetting(serve, "--max-staleness-ms <ms>", "how stale a read may be (default: 1000)", atLeast(0));
  addSetting(
    serve,
    "--stale-if-error-ms <ms>",
    "how much staler in an outage of Redis (default: 0)",
    atLeast(0),
  );
  addSetting(
    serve,
    "--cache-max-bytes <bytes>",
    "memory for app bodies (default: a share of the heap)",
    atLeast(1),
  );
  addSetting(
    serve,
    "--reserved-prefixes <list>",
    'ids that tenants may not take, as in "io.w6w.,com.acme."',
    (list) =>
      nonEmpty(list)
        .split(",")
        .map((prefix) => prefix.trim()),
  );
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
