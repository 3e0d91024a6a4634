import { checkSource } from "../../apps/registry/check.ts";
import { EXIT_FAILED } from "../failure.ts";
import type { CommonOptions } from "../options.ts";
import { count, report } from "../output.ts";
import { readingSource } from "../reading-source.ts";

export async function check(options: CommonOptions, source: string): Promise<void> {
  const apps = await readingSource((progress) =>
    checkSource(source, (done, total) => progress.update(done, total)),
  );
  const errors = apps.flatMap((app) => app.errors).length;
  const warnings = apps.flatMap((app) => app.warnings).length;
  if (errors > 0) process.exitCode = EXIT_FAILED;
  await report(options, { apps, errors, warnings }, () => [
    ...apps.flatMap((app) => {
      const place = app.path === "." ? "" : `${app.path}: `;
      return [
        ...app.errors.map((message) => `${place}error: ${message}`),
        ...app.warnings.map((message) => `${place}warning: ${message}`),
      ];
    }),
    `${count(apps.length, "app")}, ${count(errors, "error")}, ${count(warnings, "warning")}.`,
  ]);
}
