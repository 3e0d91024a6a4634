import { spawnSync } from "node:child_process";
import { onTestFinished } from "vitest";
import { startNode } from "../support/index.ts";

// Each line of stdin is an expression, and each line of stdout what came of it.
const PROGRAM = `
  import { closeSync, openSync } from "node:fs";
  import { createInterface } from "node:readline";
  import { createRegistry } from "hotshelf";
  const held = [];
  const useUpFiles = (spare) => {
    try { for (;;) held.push(openSync("/dev/null")); } catch {}
    for (const file of held.splice(0, spare)) closeSync(file);
  };
  const freeFiles = () => held.splice(0).forEach((file) => closeSync(file));
  for await (const line of createInterface({ input: process.stdin })) {
    const failure = ({ code, retryable, message }) => ({ code, retryable, message });
    console.log(JSON.stringify(await Promise.resolve(eval(line)).then(() => "ok", failure)));
  }`;

/** A process of the host, to be paused, starved or measured. Needs Linux. */
export function startHost(env = {}) {
  const { child, nextLine } = startNode(PROGRAM, { env });
  onTestFinished(() => child.kill("SIGKILL"));
  async function run(expression) {
    child.stdin.write(`${expression}\n`);
    return JSON.parse(await nextLine());
  }
  return {
    pid: child.pid,
    run,
    install: (ref) => run(`createRegistry().install(${JSON.stringify(ref)})`),
    /** The ids of its child processes, those that are dead and not yet reaped included. */
    bundlers() {
      const { stdout, error } = spawnSync("pgrep", ["-P", `${child.pid}`], { encoding: "utf8" });
      if (error) throw error;
      return stdout.split("\n").filter(Boolean).map(Number);
    },
  };
}
