export type { Capability } from "./case.ts";
export { appVersion } from "./fixtures.ts";
export { type DataStoreSuiteOptions, dataStoreSuite } from "./suite.ts";
