// What the system says that a process or a thread has used. Node 20 has no call for either.
import { execFile } from "node:child_process";
import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { basename } from "node:path";
import { promisify } from "node:util";
import { asHostTrouble } from "../host-trouble.ts";

const THIS_THREAD = "/proc/thread-self";
/** Linux reports time in these, whatever its own rate. */
const MS_PER_TICK = 10;

export const HAS_PROC = existsSync(`${THIS_THREAD}/stat`);

export function ownThreadId(): number {
  return HAS_PROC ? Number(basename(readlinkSync(THIS_THREAD))) : 0;
}

/** Empty for a task that is gone. */
function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "latin1");
  } catch (error) {
    if (asHostTrouble(error)) throw error;
    return "";
  }
}

/** The processor time of a task, which is a process's id or `self/task/<a thread's id>`. */
export function processorMs(task: string): number {
  const stat = readProc(`${task}/stat`);
  // The fields are counted from the program's name, which may hold spaces.
  const [user = 0, system = 0] = stat.slice(stat.lastIndexOf(")")).split(" ").slice(12, 14).map(Number);
  return (user + system) * MS_PER_TICK;
}

/** 0 for a process that is gone, and on a system with neither `/proc` nor `ps`. */
export async function residentBytes(pid: number): Promise<number> {
  const kibibytes = HAS_PROC
    ? /VmRSS:\s*(\d+)/.exec(readProc(`${pid}/status`))?.[1]
    : (await promisify(execFile)("ps", ["-o", "rss=", "-p", `${pid}`]).catch(() => undefined))?.stdout;
  return Number(kibibytes ?? 0) * 1024;
}
