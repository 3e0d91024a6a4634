import { withRegistry } from "../connect.ts";
import type { CommonOptions } from "../options.ts";
import { note, report } from "../output.ts";
import { stopSignal } from "../signals.ts";

const TYPE_WIDTH = "registered".length;

export function watch(options: CommonOptions): Promise<void> {
  return withRegistry(options, async (registry, scope) => {
    const changes = registry.watch({ ...scope, signal: stopSignal() });
    note("Watching for changes. Press Ctrl-C to stop.");
    for await (const change of changes) {
      const subject = change.id ?? "(some changes were missed)";
      await report(options, change, () => [
        `${new Date().toISOString()}  ${change.type.padEnd(TYPE_WIDTH)}  ${subject}`,
      ]);
    }
  });
}
