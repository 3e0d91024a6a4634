// npm run test:faults [-- --seed 1 --operations 100000 --faults 200]
import assert from "node:assert/strict";
import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { check } from "./check.ts";
import { runFaults } from "./run.ts";

const defaults = { seed: 1, operations: 100_000, faults: 200 };
const { values } = parseArgs({
  options: Object.fromEntries(Object.keys(defaults).map((name) => [name, { type: "string" }])),
});
const settings = { ...defaults };
for (const [name, text] of Object.entries(values)) {
  assert(/^\d+$/.test(text), `--${name} must be a whole number.`);
  settings[name] = Number(text);
}

const injected = [];
const history = await runFaults({
  ...settings,
  onFault: (name, operations) =>
    console.log(`fault ${injected.push(name)}, after ${operations} operations: ${name}`),
});
const violations = check(history);

function tally(names) {
  const counts = {};
  for (const name of names) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}
const { operations } = history;
const outcomes = (writes) =>
  tally(operations.filter((each) => "writes" in each === writes).map(({ outcome }) => outcome));
console.log({ faults: tally(injected), reads: outcomes(false), writes: outcomes(true) });
console.log(`${operations.length} operations, ${injected.length} faults, ${violations.length} violations.`);

if (violations.length > 0) {
  for (const { guarantee, problem, operation } of violations.slice(0, 20)) {
    console.log(`${guarantee}: ${operation.name} on ${operation.store} at ${operation.start}: ${problem}`);
  }
  const file = join(await mkdtemp(join(tmpdir(), "hotshelf-history-")), "history.json");
  await writeFile(file, JSON.stringify({ violations, ...history }));
  console.log(`The history is in ${file}.`);
  process.exitCode = 1;
}
