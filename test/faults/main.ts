// npm run test:faults [-- --seed 1 --operations 100000 --faults 200 --only flush]
import assert from "node:assert/strict";
import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { check } from "./check.ts";
import { KINDS, runFaults } from "./run.ts";

const defaults = { seed: 1, operations: 100_000, faults: 200 };
const { only, ...values } = parseArgs({
  options: Object.fromEntries([...Object.keys(defaults), "only"].map((name) => [name, { type: "string" }])),
}).values;
const settings = { ...defaults };
for (const [name, text] of Object.entries(values)) {
  assert(/^\d+$/.test(text), `--${name} must be a whole number.`);
  settings[name] = Number(text);
}
const setUps = Object.values(KINDS).map((kinds) => kinds.filter((name) => name.includes(only ?? "")));
assert(setUps.flat().length > 0, `No fault has "${only}" in its name.`);

const injected = [];
const histories = [];
for (const kinds of setUps.filter(({ length }) => length > 0)) {
  const share = (total) => Math.round((total * kinds.length) / setUps.flat().length);
  const onFault = (name, operations) =>
    console.log(`fault ${injected.push(name)}, after ${operations} operations: ${name}`);
  histories.push(
    await runFaults({
      seed: settings.seed,
      operations: share(settings.operations),
      faults: share(settings.faults),
      kinds,
      onFault,
    }),
  );
}
const violations = histories.flatMap(check);

function tally(names) {
  const counts = {};
  for (const name of names) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}
const operations = histories.flatMap((history) => history.operations);
const outcomes = (writes) =>
  tally(operations.filter((each) => "writes" in each === writes).map(({ outcome }) => outcome));
console.log({ faults: tally(injected), reads: outcomes(false), writes: outcomes(true) });
console.log(`${operations.length} operations, ${injected.length} faults, ${violations.length} violations.`);

if (violations.length > 0) {
  for (const { guarantee, problem, operation } of violations.slice(0, 20)) {
    console.log(`${guarantee}: ${operation.name} on ${operation.store} at ${operation.start}: ${problem}`);
  }
  const file = join(await mkdtemp(join(tmpdir(), "hotshelf-history-")), "history.json");
  await writeFile(file, JSON.stringify({ violations, histories }));
  console.log(`The history is in ${file}.`);
  process.exitCode = 1;
}
