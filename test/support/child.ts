import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const repositoryRoot = fileURLToPath(new URL("../..", import.meta.url));

/** A shell waits on a pipe from this process. The pipe closes even on `kill -9`, which no exit hook sees. */
export function killWithThisProcess(child: ChildProcess): void {
  if (child.pid === undefined) return;
  const watchdog = spawn("/bin/sh", ["-c", `read -r _ || kill -9 ${child.pid}`], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  watchdog.unref();
  child.once("exit", () => watchdog.kill());
}

export interface NodeOptions {
  /** Added to this process's environment. */
  env?: Record<string, string | undefined>;
  /** Default: the repository's root, where "hotshelf" names the built package. */
  cwd?: string;
  /** The child is killed after this long. Default 60 s; 0 for never. */
  timeoutMs?: number;
}

export interface NodeResult {
  /** `null` when a signal ended the child. */
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface NodeProcess {
  child: ChildProcessWithoutNullStreams;
  /** The next line of stdout. Rejects, with stderr, if the child ends first. */
  nextLine(): Promise<string>;
  exited: Promise<NodeResult>;
}

/** Starts Node on the text of an ES module, or on a list of arguments. Uses dist/, so build first. */
export function startNode(program: string | string[], options: NodeOptions = {}): NodeProcess {
  const args = typeof program === "string" ? ["--input-type=module", "--eval", program] : program;
  const child = spawn(process.execPath, args, {
    cwd: options.cwd ?? repositoryRoot,
    // No test needs the machine's own certificates, and parsing them doubles the time that Node takes to start.
    env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined, ...options.env },
    timeout: options.timeoutMs ?? 60_000,
    killSignal: "SIGKILL",
  });
  killWithThisProcess(child);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const exited = once(child, "close").then(([code]) => ({ code, ...output }));
  return {
    child,
    exited,
    async nextLine() {
      const line = await lines.next();
      if (line.done) throw new Error(`The child ended without another line:\n${(await exited).stderr}`);
      return line.value;
    },
  };
}

/** Runs Node to its end, with an empty stdin. */
export function runNode(program: string | string[], options?: NodeOptions): Promise<NodeResult> {
  const { child, exited } = startNode(program, options);
  child.stdin.end();
  return exited;
}
