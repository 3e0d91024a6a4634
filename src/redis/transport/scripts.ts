import type { Redis } from "ioredis";
import { sha1 } from "../../core/hash.ts";
import { decodeTip, type Tip } from "../format/log.ts";
import { LUA } from "../lua.generated.ts";

export type ScriptName = keyof typeof LUA;
/** ioredis coerces anything else silently. */
export type Argument = string | Buffer;

export interface Reply<Values> {
  status: string;
  tip: Tip;
  /** Redis's clock while the script ran; 0 if it did not look. */
  nowUs: number;
  values: Values;
}

const SHA = Object.fromEntries(Object.entries(LUA).map(([name, source]) => [name, sha1(source)])) as Record<
  ScriptName,
  string
>;

/** Runs a script by its hash, and by its text where the server does not know it. */
export async function evaluate(
  client: Redis,
  name: ScriptName,
  keys: readonly string[],
  args: readonly Argument[],
): Promise<unknown> {
  try {
    return await client.callBuffer("evalsha", [SHA[name], keys.length, ...keys, ...args]);
  } catch (error) {
    if (!(error instanceof Error && error.message.startsWith("NOSCRIPT"))) throw error;
    return client.callBuffer("eval", [LUA[name], keys.length, ...keys, ...args]);
  }
}

/** Reads the reply that lua/includes/tip.lua makes. */
export function parseReply<Values>(raw: unknown): Reply<Values> {
  const [status, tip, nowUs, ...values] = raw as [Buffer, Buffer | null, number, ...unknown[]];
  return { status: status.toString(), tip: decodeTip(tip?.toString()), nowUs, values: values as Values };
}
