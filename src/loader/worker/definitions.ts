// The w6w rules that turn an entry module's default export into an app.
import { quote } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";
import { SourceProblem } from "../files.ts";
import type { AppCode, AppManifest, Auth, HealthCheck, InterfaceDeclaration, LoadedApp } from "../types.ts";

/** The lists of a default export, and the keys of their items that hold code. */
export const HOOK_NAMES = {
  actions: ["execute", "resolveFields"],
  auth: ["preflight", "exchange", "test", "afterConnect", "sign", "handshake", "refresh", "revoke"],
  triggers: ["onSubscribe", "onUnsubscribe", "handleIngest", "poll", "parseOutput", "resolveFields"],
  healthChecks: ["check"],
  interfaces: [],
};

/** An item as it leaves the sandbox: its JSON without hook keys, and the hooks that were functions. */
interface Declared<Fields = Record<string, unknown>> {
  fields: Fields;
  hooks: string[];
}

export type Exported = Record<keyof typeof HOOK_NAMES, Declared[]>;

type WithKey = Declared<{ key: string; [field: string]: unknown }>;

/** The app as far as it is stored. Its allowlists are derived from that, by `assembleApp`. */
export function defineApp(manifest: AppManifest, exported: Exported, code: AppCode): LoadedApp {
  const actions = new Map(requireKeys(exported.actions, "actions").map(defineAction));
  const auths = exported.auth.map(({ fields, hooks }) => ({ auth: fields as Auth, hooks: new Set(hooks) }));
  const checks = [
    ...exported.healthChecks,
    ...[...actions.values()].flatMap(({ definition }) => actionCheck(definition)),
    ...auths.filter(({ hooks }) => hooks.has("test")).map(({ auth }) => credentialCheck(auth)),
  ];
  return {
    code,
    manifest,
    actions,
    auths,
    triggers: new Map(requireKeys(exported.triggers, "triggers").map(defineTrigger)),
    healthChecks: defineChecks(requireKeys(checks, "healthChecks")),
    interfaces: exported.interfaces.map(({ fields }) => fields as InterfaceDeclaration),
    netAllowlist: [],
  };
}

function requireKeys(items: Declared[], list: string): WithKey[] {
  const index = items.findIndex(({ fields: { key } }) => typeof key !== "string" || key === "");
  if (index >= 0) throw new SourceProblem(`${list}[${index}] has no "key"`);
  return items as WithKey[];
}

function defineAction({ fields, hooks }: WithKey) {
  const definition = hooks.includes("resolveFields") ? { ...fields, resolveFields: true } : fields;
  return [fields.key, { definition }] as const;
}

function defineTrigger({ fields, hooks: names }: WithKey) {
  const hooks = new Set(names);
  if (hooks.has("onSubscribe") && !hooks.has("onUnsubscribe")) {
    throw new SourceProblem(`trigger ${quote(fields.key)} has "onSubscribe" without "onUnsubscribe"`);
  }
  if (hooks.has("onSubscribe") && hooks.has("poll")) {
    throw new SourceProblem(`trigger ${quote(fields.key)} has both "onSubscribe" and "poll"`);
  }
  let type = hooks.has("poll") ? "poll" : "webhook";
  if (fields.delivery === "w6w-protocol" || fields.type === "protocol") type = "protocol";
  return [fields.key, { trigger: { ...fields, type }, hooks }] as const;
}

function actionCheck({ key, title, healthCheck: tag }: Record<string, unknown>): Declared[] {
  if (!isRecord(tag)) return [];
  const fields = { ...tag, kind: tag.kind ?? "dependency", key: tag.key ?? key, title: tag.title ?? title };
  return [{ fields, hooks: ["execute"] }];
}

function credentialCheck({ key, displayName }: Auth): Declared {
  const fields = {
    key: `auth:${key}`,
    title: `${displayName} credential`,
    description: `Checks that a connection's ${displayName} credential still works.`,
    kind: "credential",
    scope: "connection",
    credential: "signed",
    severity: "fatal",
    covers: [`auth:${key}`],
  };
  return { fields, hooks: ["test"] };
}

function defineChecks(declared: WithKey[]): LoadedApp["healthChecks"] {
  const checks = new Map<string, { check: HealthCheck; hasHook: boolean; netAllowlist: [] }>();
  for (const { fields: check, hooks } of declared) {
    if (checks.has(check.key)) throw new SourceProblem(`two health checks have the key ${quote(check.key)}`);
    checks.set(check.key, { check, hasHook: hooks.length > 0, netAllowlist: [] });
  }
  return checks;
}
