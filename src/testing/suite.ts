import assert from "node:assert/strict";
import type { DataStore } from "../apps/types.ts";
import { parse } from "../core/parse.ts";
import * as is from "../core/schema.ts";
import { CAPABILITIES, type Capability, type Case } from "./case.ts";
import { codeCases } from "./cases/code.ts";
import { filterCases } from "./cases/filters.ts";
import { historyCases } from "./cases/history.ts";
import { iconCases } from "./cases/icons.ts";
import { lifecycleCases } from "./cases/lifecycle.ts";
import { ownerCases } from "./cases/owners.ts";
import { pagingCases } from "./cases/paging.ts";
import { releaseCases } from "./cases/releases.ts";
import { replicaCases } from "./cases/replicas.ts";
import { validationCases } from "./cases/validation.ts";
import { valueCases } from "./cases/values.ts";
import { versionCases } from "./cases/versions.ts";
import { watchCases } from "./cases/watch.ts";

export interface DataStoreSuiteOptions<Store extends DataStore = DataStore> {
  /** From any test runner. */
  describe(name: string, define: () => void): unknown;
  it(name: string, run: () => Promise<void>): unknown;
  /** Gives an empty store. Called once for each test. */
  createStore(): Store | Promise<Store>;
  /** Opens another store on the data of `store`. Without it, `store` plays both replicas. */
  openReplica?(store: Store): Store | Promise<Store>;
  /** Called after each test for every store that it opened, the first one last. */
  closeStore?(store: Store): unknown;
  /** Default: none, which tests the RFC's eight methods on global apps. */
  capabilities?: readonly Capability[] | "all";
  /** How long after a write a replica may still serve the state before it. Default 0. */
  maxStalenessMs?: number;
}

const OPTIONS = is.fields({
  describe: is.callback(),
  it: is.callback(),
  createStore: is.callback(),
  openReplica: is.optional(is.callback()),
  closeStore: is.optional(is.callback()),
  capabilities: is.optional(
    is.dependingOn((given) => (Array.isArray(given) ? is.listOf(is.oneOf(CAPABILITIES)) : is.oneOf(["all"]))),
  ),
  maxStalenessMs: is.optional(is.wholeNumber(0)),
} satisfies is.FieldsOf<DataStoreSuiteOptions>);

const GROUPS: Record<string, Case[]> = {
  versions: versionCases,
  values: valueCases,
  lifecycle: lifecycleCases,
  filters: filterCases,
  paging: pagingCases,
  owners: ownerCases,
  replicas: replicaCases,
  code: codeCases,
  watch: watchCases,
  validation: validationCases,
  icons: iconCases,
  history: historyCases,
  releases: releaseCases,
};

/** The member by which the registry knows each capability. */
const MARKERS = {
  owners: "supportsOwners",
  summaries: "listSummaries",
  resolve: "resolve",
  code: "getCode",
  watch: "watch",
} as const satisfies Partial<Record<Capability, keyof DataStore>>;

/** The methods of each capability that a store may do without even under `"all"`. */
const EXTRAS: Partial<Record<Capability, (keyof DataStore)[]>> = {
  icons: ["getIcon"],
  history: ["history", "removeOwner"],
  releases: ["readStandings", "commitRelease", "listReleases", "setWithdrawn"],
};

/** Under `"all"`, a store that lacks a method of an extra capability must lack the others too. */
function ifOffered({ needs, run }: Case): Case["run"] {
  return async (subject) => {
    const lacking = needs
      .map((need) => EXTRAS[need] ?? [])
      .find((names) => names.some((name) => !subject.store[name]));
    if (!lacking) return run(subject);
    assert.deepEqual(
      lacking.filter((name) => subject.store[name]),
      [],
      `A store has all of ${lacking.join(", ")}, or none.`,
    );
  };
}

/** Defines the tests that a `DataStore` must pass to stand behind `createRegistry`. */
export function dataStoreSuite<Store extends DataStore>(options: DataStoreSuiteOptions<Store>): void {
  parse(OPTIONS, options, "The argument of dataStoreSuite");
  const { describe, it, capabilities = [] } = options;
  const has = (capability: Capability) => capabilities === "all" || capabilities.includes(capability);

  it("the store offers exactly the capabilities under test", () =>
    runCase(options, async ({ store }) => {
      for (const capability of Object.keys(MARKERS) as (keyof typeof MARKERS)[]) {
        const marker = MARKERS[capability];
        const remedy = `List "${capability}" in \`capabilities\` if, and only if, the store has ${marker}.`;
        assert.equal(Boolean(store[marker]), has(capability), remedy);
      }
    }));

  for (const [group, cases] of Object.entries(GROUPS)) {
    const applicable = cases.filter(({ needs }) => needs.every(has));
    if (applicable.length === 0) continue;
    describe(group, () => {
      for (const each of applicable)
        it(each.name, () => runCase(options, capabilities === "all" ? ifOffered(each) : each.run));
    });
  }
}

async function runCase<Store extends DataStore>(options: DataStoreSuiteOptions<Store>, run: Case["run"]) {
  const store = await options.createStore();
  const opened = [store];
  const widen = (each: DataStore) => each as Required<DataStore>;
  try {
    await run({
      store: widen(store),
      maxStalenessMs: options.maxStalenessMs ?? 0,
      async replica() {
        if (!options.openReplica) return widen(store);
        const replica = await options.openReplica(store);
        opened.unshift(replica);
        return widen(replica);
      },
    });
  } finally {
    for (const each of opened) await options.closeStore?.(each);
  }
}
