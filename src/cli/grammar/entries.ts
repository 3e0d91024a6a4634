import type { Command } from "commander";
import { entryVersion, nonEmpty, repeatable } from "../options.ts";
import { run } from "./run.ts";

export function defineEntryCommands(program: Command): Command {
  const commands = () => import("../commands/entries.ts");
  const entries = program.command("entries").description("work with the entry registry");

  const attributed = (name: string) =>
    entries
      .command(name)
      .option("--by <name>", "who makes this change, for the history", nonEmpty)
      .option("--note <text>", "why", nonEmpty);

  attributed("load <folder>")
    .description("make an owner's entries equal the _index.yaml files under a folder")
    .option("--owner <name>", "whose entries they are (default: the folder's absolute path)", nonEmpty)
    .option("--resolve", "pin ns.dependency entries to versions in the app registry")
    .option("--exclude <glob>", 'leave out files and folders, such as "**/test"; may be repeated', repeatable)
    .option("--dry-run", "list the operations, and write nothing")
    .action(run(commands, "load"));
  entries
    .command("get <id>")
    .description("show an entry")
    .option("--at <version>", "as it was in this version", entryVersion)
    .action(run(commands, "get"));
  entries
    .command("find")
    .description("list the entries that meet every condition")
    .argument("[conditions...]", "such as .kind=http.* or meta.type=test; key:=value takes a JSON value")
    .option("--at <version>", "as they were in this version", entryVersion)
    .action(run(commands, "find"));
  entries
    .command("versions")
    .description("list the versions of all branches, and the rollbacks: when, by whom and why")
    .action(run(commands, "versions"));
  entries
    .command("diff")
    .description("list the operations that lead from one version to another")
    .argument("<from>", "a version, such as v3", entryVersion)
    .argument("[to]", "default: the current version", entryVersion)
    .action(run(commands, "diff"));
  attributed("rollback")
    .description("make any version the current one")
    .argument("<version>", "a version, such as v3", entryVersion)
    .action(run(commands, "rollback"));
  entries
    .command("watch")
    .description("print each change to the entries, until stopped")
    .argument("[kinds]", 'a kind pattern, such as "http.*"', "**")
    .action(run(commands, "watch"));
  return entries;
}
