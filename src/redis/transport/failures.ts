import { messageOf, printable, RegistryError } from "../../core/errors.ts";
import { Damage } from "../errors.ts";

/**
 * Replies that mean this connection leads to the wrong server: a primary that was demoted, or is cut off
 * from its cluster and may have been replaced. Redis 6.2 puts a script's in mid-message.
 */
const WRONG_SERVER =
  /^(MOVED|UNBLOCKED|CLUSTERDOWN|MASTERDOWN|ERR WAIT cannot be used with replica) |\bREADONLY /;
const PASSING = /^(ASK|TRYAGAIN|LOADING|BUSY|ERR max number of clients)|\bNOREPLICAS /;

/** What a failed attempt calls for. Anything but a reply from Redis means that the connection is lost. */
export function remedyFor(error: unknown): "reconnect" | "wait" | "give up" {
  if (error instanceof RegistryError) return "give up";
  if (!(error instanceof Error) || error.name !== "ReplyError") return "reconnect";
  if (WRONG_SERVER.test(error.message)) return "reconnect";
  return PASSING.test(error.message) ? "wait" : "give up";
}

/** ioredis errors carry the command's arguments, passwords among them: only this text may be passed on. */
export function safeMessage(error: unknown): string {
  const text = messageOf(error) || String((error as { code?: unknown }).code);
  return printable(text.replace(/, with args.*|\s*script: \w+, on @user_script.*/s, "").replace(/\.$/, ""));
}

export function refusal(error: unknown): RegistryError {
  if (error instanceof RegistryError) return error;
  const problem = safeMessage(error);
  const record = /\bDAMAGED (.*)/.exec(problem)?.[1];
  if (record) return new Damage(`${record} is missing or unreadable`);
  if (problem.includes("WRONGTYPE")) return new Damage("one of its keys is of another type");
  const hint = /unknown command .evalsha/i.test(problem) ? " A sentinel needs a redis+sentinel URL." : "";
  const message = /\bOOM\b/.test(problem)
    ? "Redis is full (OOM), and nothing was written. Raise its maxmemory, or remove data."
    : `Redis refused: ${problem}.${hint}`;
  return new RegistryError("storage_error", message, { cause: new Error(problem) });
}
