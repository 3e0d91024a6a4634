import type { Command } from "commander";
import { run } from "./run.ts";

export function defineCheck(program: Command): void {
  program
    .command("check")
    .description("report every error and warning of an app or a pack, without Redis")
    .argument("<source>", "a folder or a repository, as for register")
    .option("--json", "print JSON, for scripts")
    .action(run(() => import("../commands/check.ts"), "check"));
}
