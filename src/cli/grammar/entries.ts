import type { Command } from "commander";
import { entryVersion, nonEmpty } from "../options.ts";
import { run } from "./run.ts";

export function defineEntryCommands(program: Command): Command {
  const commands = () => import("../commands/entries.ts");
  const entries = program.command("entries").description("work with the entry registry");

  entries
    .command("load <folder>")
    .description("make an owner's entries equal the _index.yaml files under a folder")
    .option("--owner <name>", "whose entries they are (default: the folder's absolute path)", nonEmpty)
    .option("--resolve", "pin ns.dependency entries to versions in the app registry")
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
    .description("list the versions of all branches")
    .action(run(commands, "versions"));
  entries
    .command("diff")
    .description("list the operations that lead from one version to another")
    .argument("<from>", "a version, such as v3", entryVersion)
    .argument("[to]", "default: the current version", entryVersion)
    .action(run(commands, "diff"));
  entries
    .command("rollback")
    .description("make any version the current one")
    .argument("<version>", "a version, such as v3", entryVersion)
    .action(run(commands, "rollback"));
  return entries;
}
