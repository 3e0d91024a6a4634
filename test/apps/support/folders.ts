import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { APP, appVersion } from "../../../src/testing/fixtures.ts";

export function temporaryFolder() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "hotshelf-test-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** Writes an app whose one action answers `reply`. Other fields go into its manifest. */
export function writeApp(
  { id = APP, version = "1.0.0", reply = "pong", ...fields } = {},
  dir = temporaryFolder(),
) {
  mkdirSync(dir, { recursive: true });
  const w6w = appVersion(id, version, fields).manifest;
  writeFileSync(join(dir, "package.json"), JSON.stringify({ w6w }, null, 2));
  const action = `{ key: "ping", type: "read", title: "Ping", execute: (): string => ${JSON.stringify(reply)} }`;
  writeFileSync(join(dir, "index.ts"), `export default {\n  actions: [${action}],\n};\n`);
  return dir;
}

/** Runs the action of a loaded app from its bundle, as the runtime does. */
export async function ping({ code }) {
  const module = await import(`data:text/javascript;base64,${Buffer.from(code.code).toString("base64")}`);
  return module.default.actions[0].execute();
}

/** What a host's own `loadAppFn` might give. */
export function hostLoadedApp(dir, fields = {}) {
  const { manifest, actions } = appVersion(APP, "1.0.0", fields);
  return {
    code: { kind: "dir", dir, entryPath: `${dir}/index.ts` },
    manifest,
    actions: new Map(actions.map((definition) => [definition.key, { definition }])),
    auths: [],
    triggers: new Map(),
    healthChecks: new Map(),
    interfaces: [],
    netAllowlist: [],
  };
}
