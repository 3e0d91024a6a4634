// This thread's esbuild process. esbuild starts it on the first build, and again after a `stop`.
import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { type BuildOptions, build, stop } from "esbuild";
import { residentBytes } from "./usage.ts";

let bundler: { child: ChildProcess; ended: Promise<unknown> } | undefined;

/** esbuild keeps its child to itself, but Node announces each one. */
let isCallingEsbuild = false;
subscribe("child_process", (message) => {
  if (!isCallingEsbuild) return;
  const { process: child } = message as { process: ChildProcess };
  bundler = { child, ended: new Promise((resolve) => child.on("exit", resolve).on("error", resolve)) };
});

export function bundlerPid(): number | undefined {
  return bundler?.child.pid;
}

export async function bundlerBytes(): Promise<number> {
  const pid = bundlerPid();
  return pid ? residentBytes(pid) : 0;
}

export async function callBundler(options: BuildOptions & { write: false }) {
  isCallingEsbuild = true;
  try {
    return build(options);
  } finally {
    isCallingEsbuild = false;
  }
}

/** Waits for its end: a child that is still dying when its thread ends would never be reaped. */
export async function stopBundler(): Promise<void> {
  const stopping = bundler;
  bundler = undefined;
  // esbuild's own signal does not end a process that is paused.
  if (stopping?.child.pid) stopping.child.kill("SIGKILL");
  await stop();
  await stopping?.ended;
}
