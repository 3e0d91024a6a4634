#!/usr/bin/env node
import { exitCodeOf, printOnce } from "./failure.ts";
import { createProgram } from "./program.ts";

// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") fail(error);
  process.exit();
});
process.stderr.on("error", () => {});

function fail(error: unknown): void {
  printOnce(error, process.argv.includes("--json"));
  process.exitCode = exitCodeOf(error);
}

await createProgram().parseAsync().catch(fail);
