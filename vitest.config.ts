import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

// These replace a module or change the environment. The rest share workers, and so load the source once in each.
const ISOLATED = ["test/loader/*.test.ts", "test/apps/limits.test.ts", "test/http/bounds.test.ts"];
const INSTALL = "test/package/install.test.ts";

const common = {
  // Only for a test that hangs: some take most of a minute while the other workers are busy.
  testTimeout: 180_000,
  hookTimeout: 180_000,
  expect: { poll: { timeout: 15_000, interval: 10 } },
};

export default defineConfig({
  test: {
    globalSetup: "test/support/global-setup.ts",
    // Many tests wait for a timeout or a failover, so more workers than cores still pay.
    maxWorkers: Math.max(4, availableParallelism() - 1),
    projects: [
      { test: { ...common, name: "install", include: [INSTALL] } },
      { test: { ...common, name: "isolated", include: ISOLATED } },
      {
        test: {
          ...common,
          name: "shared",
          include: ["test/**/*.test.ts"],
          exclude: [...ISOLATED, INSTALL],
          isolate: false,
          restoreMocks: true,
        },
      },
    ],
  },
});
