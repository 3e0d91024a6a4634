// The w6w rules that turn an entry module's default export into an app.
import { quote } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";
import { addFindings, type Findings } from "../findings.ts";
import { AUTH_HOOK_KINDS, isProtocolTrigger, TRIGGER_HOOK_KINDS } from "../format/w6w-types.ts";
import type {
  AppCode,
  AppManifest,
  Auth,
  HealthCheck,
  InterfaceDeclaration,
  LoadedApp,
  Trigger,
} from "../types.ts";

/** The lists of a default export, and the keys of their items that hold code. */
export const HOOK_NAMES = {
  actions: ["execute", "resolveFields"],
  auth: AUTH_HOOK_KINDS,
  triggers: TRIGGER_HOOK_KINDS,
  healthChecks: ["check"],
  interfaces: [],
};

export type ListName = keyof typeof HOOK_NAMES;

/** An item's JSON without hook keys, and the hooks that were functions. */
interface WithHooks<Fields = Record<string, unknown>> {
  fields: Fields;
  hooks: string[];
}

/** An item as it leaves the sandbox. */
export interface Declared extends WithHooks {
  /** Hooks that were set to something else. */
  nonFunctions: string[];
  /** Functions under a name that is no hook's. */
  otherFunctions: string[];
}

export interface Exported {
  /** `null` stands for a list that is no array, and for an item that is no object. */
  lists: Partial<Record<ListName, (Declared | null)[] | null>>;
  otherKeys: string[];
  /** Whether this is the export `app`, as there is no default one. */
  isNamed: boolean;
}

export const NO_EXPORTS: Exported = { lists: {}, otherKeys: [], isNamed: false };

type WithKey = WithHooks<{ key: string; [field: string]: unknown }>;
type Complain = (problem: string) => void;

/** The app as far as it is stored, less what is fatal. Its allowlists are derived from that, by `assembleApp`. */
export function defineApp(
  manifest: AppManifest,
  { lists }: Exported,
  code: AppCode,
  { fatal }: Findings,
): LoadedApp {
  const complain: Complain = (problem) => addFindings(fatal, [problem]);
  const itemsOf = (list: ListName, needKeys = true) => usableItems(lists[list], list, needKeys, complain);
  const actions = new Map(itemsOf("actions").map(defineAction));
  const auths = itemsOf("auth", false).map(({ fields, hooks }) => ({
    auth: fields as Auth,
    hooks: new Set(hooks),
  }));
  const derivedChecks = [
    ...[...actions.values()].flatMap(({ definition }) => actionCheck(definition)),
    ...auths.filter(({ hooks }) => hooks.has("test")).map(({ auth }) => credentialCheck(auth)),
  ];
  const checks = [
    ...itemsOf("healthChecks"),
    ...usableItems(derivedChecks, "healthCheck tags", true, complain),
  ];
  return {
    code,
    manifest,
    actions,
    auths,
    triggers: new Map(itemsOf("triggers").map((trigger) => defineTrigger(trigger, complain))),
    healthChecks: defineChecks(checks, complain),
    interfaces: itemsOf("interfaces", false).map(({ fields }) => fields as unknown as InterfaceDeclaration),
    netAllowlist: [],
  };
}

function usableItems(
  items: (WithHooks | null)[] | null | undefined,
  list: string,
  needKeys: boolean,
  complain: Complain,
): WithKey[] {
  if (items === null) complain(`"${list}" must be an array`);
  return (items ?? []).filter((item, index): item is WithKey => {
    const key = item?.fields.key;
    if (item && (!needKeys || (typeof key === "string" && key !== ""))) return true;
    complain(`${list}[${index}] ${item ? 'has no "key"' : "must be an object"}`);
    return false;
  });
}

function defineAction({ fields, hooks }: WithKey) {
  const definition = hooks.includes("resolveFields") ? { ...fields, resolveFields: true } : fields;
  return [fields.key, { definition }] as const;
}

function defineTrigger({ fields, hooks: names }: WithKey, complain: Complain) {
  const hooks = new Set(names);
  if (hooks.has("onSubscribe") && !hooks.has("onUnsubscribe")) {
    complain(`trigger ${quote(fields.key)} has "onSubscribe" without "onUnsubscribe"`);
  }
  if (hooks.has("onSubscribe") && hooks.has("poll")) {
    complain(`trigger ${quote(fields.key)} has both "onSubscribe" and "poll"`);
  }
  let type: Trigger["type"] = hooks.has("poll") ? "poll" : "webhook";
  if (isProtocolTrigger(fields)) type = "protocol";
  return [fields.key, { trigger: { ...fields, type }, hooks }] as const;
}

function actionCheck({ key, title, healthCheck: tag }: Record<string, unknown>): WithHooks[] {
  if (!isRecord(tag)) return [];
  const fields = { ...tag, kind: tag.kind ?? "dependency", key: tag.key ?? key, title: tag.title ?? title };
  return [{ fields, hooks: ["execute"] }];
}

function credentialCheck({ key, displayName }: Auth): WithHooks {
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

function defineChecks(declared: WithKey[], complain: Complain): LoadedApp["healthChecks"] {
  const checks = new Map<string, { check: HealthCheck; hasHook: boolean; netAllowlist: [] }>();
  for (const { fields: check, hooks } of declared) {
    if (checks.has(check.key)) complain(`two health checks have the key ${quote(check.key)}`);
    checks.set(check.key, { check, hasHook: hooks.length > 0, netAllowlist: [] });
  }
  return checks;
}
