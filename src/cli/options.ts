import { type Command, InvalidArgumentError } from "commander";
import { usageError } from "./failure.ts";

export interface CommonOptions {
  redis?: string;
  namespace?: string;
  tenant?: string;
  subject?: string;
  unscoped?: boolean;
  json?: boolean;
  by?: string;
  note?: string;
}

export function addStoreOptions(command: Command): Command {
  return command
    .optionsGroup("Common options:")
    .option("--redis <url>", "the Redis server (default: REDIS_URL, else the local port 6379)", nonEmpty)
    .option("--namespace <name>", 'the registry on that server (default: "hotshelf")', nonEmpty)
    .option("--json", "print JSON, for scripts");
}

export function addScopeOptions(command: Command): Command {
  return command
    .optionsGroup("Common options:")
    .option("--tenant <name>", "act as this tenant (default: global apps only)", nonEmpty)
    .option("--subject <name>", "act as this user of the tenant", nonEmpty)
    .option("--unscoped", "act on the apps of every owner");
}

export function addAttributionOptions(command: Command): Command {
  return command
    .option("--by <name>", "who makes this change, for the history (default: the login name)", nonEmpty)
    .option("--note <text>", "why, for the history");
}

/** The last of a repeated option wins. With commander's `optsWithGlobals`, one before the command's name would. */
export function optionsOf(command: Command): CommonOptions {
  return { ...(command.parent && optionsOf(command.parent)), ...command.opts() };
}

/** Common options may stand before or after a command's name, so commander cannot check them together. */
export function checkScopeOptions(command: Command): void {
  const { tenant, subject, unscoped } = optionsOf(command);
  if ((tenant || subject || unscoped) && !command.options.some(({ long }) => long === "--tenant")) {
    throw usageError(
      "This command concerns the whole namespace. Leave out --tenant, --subject and --unscoped.",
    );
  }
  if (unscoped && (tenant || subject)) throw usageError("Give either --unscoped or --tenant, not both.");
  if (subject && !tenant) throw usageError("--subject needs --tenant.");
}

/** An unset shell variable must not turn a tenant's command into a global one. */
export function nonEmpty(value: string): string {
  if (value === "") throw new InvalidArgumentError("It is empty.");
  return value;
}

export function wholeNumber(min: number, max: number): (value: string) => number {
  return (value) => {
    if (/^\d+$/.test(value) && Number(value) >= min && Number(value) <= max) return Number(value);
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

export function entryVersion(value: string): number {
  if (!/^v?\d+$/.test(value)) throw new InvalidArgumentError('Give a version such as "v3" or "3".');
  return Number(value.replace("v", ""));
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
