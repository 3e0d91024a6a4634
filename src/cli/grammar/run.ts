import type { Command } from "commander";
import { checkScopeOptions, optionsOf } from "../options.ts";

/** An action that calls a module's function with the options, then the arguments. */
export function run<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, (...args: never[]) => Promise<void>>>,
  name: Name,
) {
  return async function (this: Command) {
    checkScopeOptions(this);
    const args = [optionsOf(this), ...this.processedArgs] as never[];
    await (await load())[name](...args);
  };
}
