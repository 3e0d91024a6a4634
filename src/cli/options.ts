import { type Command, InvalidArgumentError, Option } from "commander";
import { usageError } from "./failure.ts";

export interface CommonOptions {
  redis?: string;
  namespace?: string;
  minReplicas?: number;
  timeoutMs?: number;
  tenant?: string;
  subject?: string;
  unscoped?: boolean;
  json?: boolean;
  by?: string;
  note?: string;
}

export function addStoreOptions(command: Command): Command {
  command
    .optionsGroup("Common options:")
    .option(
      "--redis <url>",
      "a server, a Cluster node or sentinels (default: REDIS_URL, else the local port 6379)",
      nonEmpty,
    );
  addSetting(command, "--namespace <name>", 'the registry on that server (default: "hotshelf")', nonEmpty);
  addSetting(
    command,
    "--min-replicas <count>",
    "Redis replicas that a write waits for (default: all)",
    wholeNumber(0, 1000),
  );
  addSetting(
    command,
    "--timeout-ms <ms>",
    "the limit on each call to Redis (default: 5000)",
    wholeNumber(1, 2 ** 31 - 1),
  );
  return command.option("--json", "print JSON, for scripts");
}

/** An option that a variable can give too, as HOTSHELF_TIMEOUT_MS gives --timeout-ms. */
export function addSetting(
  command: Command,
  flags: string,
  help: string,
  parse: (value: string) => unknown,
): void {
  const option = new Option(flags, help).argParser(parse);
  const variable = `HOTSHELF_${option.name().toUpperCase().replaceAll("-", "_")}`;
  // Only the command that runs reads it, so that a bad variable fails no other.
  command.addOption(command.commands.length === 0 ? option.env(variable) : option);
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
  const own = command.opts();
  // A variable yields to an option, wherever that stands.
  const typed = Object.entries(own).filter(([name]) => command.getOptionValueSource(name) !== "env");
  return { ...own, ...(command.parent && optionsOf(command.parent)), ...Object.fromEntries(typed) };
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
