import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { killWithThisProcess } from "../../test/support/child.ts";
import type { Finding } from "./results.ts";
import type { Settings } from "./settings.ts";

/** A function that a module exports, to be called with a `Context` in a new process. */
export interface Job {
  module: string;
  name: string;
  settings: Settings;
  apps: number;
}

export type Message = { finding: Finding } | { reply: unknown };

/** The job gets `Context`, and its process ends with this one. `detached` spares it the terminal's Ctrl-C. */
export function startJob(job: Job, { detached = false } = {}): ChildProcess {
  const child = fork(new URL("job-process.ts", import.meta.url), {
    execArgv: ["--import", import.meta.resolve("tsx"), "--expose-gc", "--max-old-space-size=8192"],
    detached,
  });
  killWithThisProcess(child);
  // Not an argument, as the URL may hold a password.
  child.send(job);
  return child;
}

/** What a helper job returns: it stays alive, and these can be called from the process that started it. */
type Methods = Record<string, (...args: never[]) => unknown>;

export interface Helper<M extends Methods> {
  /** One call at a time. */
  call<Name extends keyof M>(name: Name, ...args: Parameters<M[Name]>): Promise<Awaited<ReturnType<M[Name]>>>;
  stop(): Promise<void>;
}

/** Runs `start`, which `module` exports under its own name, in another process. */
export async function startHelper<M extends Methods, C extends Pick<Job, "settings" | "apps">>(
  { settings, apps }: C,
  module: string,
  start: (context: C) => Promise<M>,
): Promise<Helper<M>> {
  const child = startJob({ module, name: start.name, settings, apps });
  const exited = once(child, "exit");
  const failed = exited.then(() => Promise.reject(new Error(`The helper process ${start.name} ended.`)));
  const nextReply = async () => (await Promise.race([once(child, "message"), failed]))[0].reply;
  await nextReply();
  return {
    call(name, ...args) {
      child.send({ name, args });
      return nextReply();
    },
    async stop() {
      child.kill();
      await exited;
    },
  };
}
