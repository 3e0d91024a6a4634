import type { Redis } from "ioredis";
import { RegistryError } from "../core/errors.ts";
import { sha1 } from "../core/hash.ts";
import { damaged } from "./errors.ts";
import { LUA } from "./lua.generated.ts";

export type ScriptName = keyof typeof LUA;
/** ioredis coerces anything else silently. */
export type Argument = string | Buffer;

/** A place in a registry's history. Equal commit ids mean equal states; revisions repeat after a restore. */
export interface Position {
  revision: number;
  commit: string;
}

export interface Head extends Position {
  /** The time of the last change. Every later change has a later one, whatever the clock does. */
  changedAtUs: number;
}

export interface Reply<Values> {
  status: string;
  head: Head;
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

/** Reads the reply that lua/includes/head.lua makes. */
export function parseReply<Values>(raw: unknown): Reply<Values> {
  const [status, head, nowUs, ...values] = raw as [Buffer, Buffer | null, number, ...unknown[]];
  return { status: status.toString(), head: parseHead(head?.toString()), nowUs, values: values as Values };
}

/** Reads the head key, which a registry lacks until its first write. */
export function parseHead(text: string | null | undefined): Head {
  if (text === null || text === undefined) return { revision: 0, commit: "", changedAtUs: 0 };
  const [, revision, commit, changedAtUs] = /^1 (\d+) ([\da-f]*) (\d+)$/.exec(text) ?? [];
  if (commit !== undefined) return { revision: Number(revision), commit, changedAtUs: Number(changedAtUs) };
  const format = Number(/^(\d+) /.exec(text)?.[1]);
  if (!(format > 1)) throw damaged("its head cannot be read");
  throw new RegistryError(
    "storage_error",
    `This registry is in storage format ${format}, and this hotshelf reads format 1. Upgrade hotshelf.`,
  );
}
