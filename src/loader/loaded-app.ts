// Converts between a `LoadedApp` and the plain JSON that is stored. Replicas that only read import
// this file, so it must not import the bundler, the sandbox or the archive reader.
import { quote, RegistryError } from "../core/errors.ts";
import { sha256 } from "../core/hash.ts";
import { deepFreeze, isRecord } from "../core/json.ts";
import { frozenCopy, frozenMap, frozenSet } from "./immutable.ts";
import { appAllowlist, checkAllowlist } from "./net-allowlist.ts";
import type { Action, AppDescription, LoadedApp, StoredCode } from "./types.ts";

/** What an app says about itself. The result shares the app's objects. */
export function describeApp(app: LoadedApp): Required<AppDescription> {
  const { assetsRoot: _hostPath, ...manifest } = app.manifest;
  return {
    manifest,
    actions: valuesOf(app.actions).map(({ definition }) => withMergedPorts(definition, manifest.ports)),
    auth: valuesOf(app.auths).map(({ auth }) => auth),
    triggers: valuesOf(app.triggers).map(({ trigger }) => trigger),
    health: valuesOf(app.healthChecks).map(({ check }) => check),
    interfaces: valuesOf(app.interfaces),
  };
}

/** What `assembleApp` needs beside the description, or `undefined` if the code is a folder on disk. */
export function storedCodeOf(app: LoadedApp, sourceDigest?: string): StoredCode | undefined {
  if (app.code?.kind !== "exec") return undefined;
  return {
    bundle: app.code.code,
    sha256: app.code.sha256,
    sourceDigest: sourceDigest ?? app.code.sha256,
    authHooks: valuesOf(app.auths).map(({ hooks }) => valuesOf(hooks)),
    triggerHooks: valuesOf(app.triggers).map(({ hooks }) => valuesOf(hooks)),
    checkHasHook: valuesOf(app.healthChecks).map(({ hasHook }) => hasHook === true),
    ...(isRecord(app.manifest.ports) && {
      ownPorts: valuesOf(app.actions).map(({ definition }) => definition.ports ?? null),
    }),
  };
}

/** Builds an immutable app without running its code. The description is shared, and so frozen. */
export function assembleApp(description: AppDescription, code: StoredCode): LoadedApp {
  const { manifest, actions, auth, triggers = [], health = [], interfaces = [] } = description;
  if (sha256(code.bundle) !== code.sha256) {
    throw new RegistryError(
      "digest_mismatch",
      `The stored code of ${quote(manifest.id)} ${manifest.version} does not match its sha-256. ` +
        "Remove that version and register it again.",
    );
  }
  const netAllowlist = appAllowlist(description);
  return deepFreeze({
    code: { kind: "exec", sha256: code.sha256, code: code.bundle },
    manifest,
    actions: byKey(actions, (action, index) => ({
      definition: code.ownPorts ? withOwnPorts(action, code.ownPorts[index]) : action,
    })),
    auths: auth.map((method, index) => ({ auth: method, hooks: frozenSet(code.authHooks[index]) })),
    triggers: byKey(triggers, (trigger, index) => ({ trigger, hooks: frozenSet(code.triggerHooks[index]) })),
    healthChecks: byKey(health, (check, index) => ({
      check,
      hasHook: code.checkHasHook[index] === true,
      netAllowlist: checkAllowlist(check, netAllowlist),
    })),
    interfaces,
    netAllowlist,
  });
}

/** An immutable copy of what a host's own loader returned. The host's objects stay unfrozen. */
export function freezeApp(app: LoadedApp): LoadedApp {
  return frozenCopy(app) as LoadedApp;
}

/** A host's loader may predate triggers, health checks and interfaces. */
function valuesOf<T>(collection: { values(): Iterable<T> } | undefined): T[] {
  return collection ? [...collection.values()] : [];
}

function byKey<T extends { key: string }, V>(items: readonly T[], toValue: (item: T, index: number) => V) {
  return frozenMap(items.map((item, index) => [item.key, deepFreeze(toValue(item, index))]));
}

function withMergedPorts(action: Action, appPorts: unknown): Action {
  if (!isRecord(appPorts)) return action;
  return { ...action, ports: { ...appPorts, ...(isRecord(action.ports) && action.ports) } };
}

function withOwnPorts(action: Action, ports: unknown): Action {
  const { ports: _merged, ...rest } = action;
  return ports === null ? rest : { ...action, ports };
}
