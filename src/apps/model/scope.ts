import { RegistryError } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";
import { checkOptions } from "../../core/options.ts";
import type { OwnerScope, ReadOpts } from "../types.ts";
import { checkName, invalidArgument } from "./errors.ts";
import { MAX_NAME_LENGTH } from "./limits.ts";
import { type Policy, parsePolicy, permits } from "./policy.ts";

/** A call's `opts`, checked. An unset tenant or subject is `""`. */
export interface View {
  readonly tenant: string;
  readonly subject: string;
  readonly unscoped: boolean;
  readonly fresh: boolean;
  readonly policy: Policy | undefined;
}

const GLOBAL_VIEW: View = { tenant: "", subject: "", unscoped: false, fresh: false, policy: undefined };
export const GLOBAL_OWNER: OwnerScope = Object.freeze({});

// A scope key is "", a tenant, or a tenant and a subject around a separator that neither can hold.
// Part of the storage format.
const SEPARATOR = "\x01";
export const GLOBAL_KEY = "";
export const UNSCOPED_KEY = "\x02";

/** Checking a caller costs a fifth of a warm read, and one request often makes several. */
const lastChecked = { tenant: "", subject: "" };

export function viewOf(opts: ReadOpts | undefined): View {
  if (opts === undefined) return GLOBAL_VIEW;
  if (typeof opts !== "object" || opts === null) throw invalidArgument("opts", "an object", opts);
  const { caller = GLOBAL_OWNER, unscoped = false, fresh = false, policy } = opts;
  if (typeof caller !== "object" || caller === null)
    throw invalidArgument("The scope", "{ tenant?, subject? }", caller);
  const { tenant = "", subject = "" } = caller;
  if (tenant !== lastChecked.tenant) lastChecked.tenant = checkScopeName("tenant", tenant);
  if (subject !== lastChecked.subject) lastChecked.subject = checkScopeName("subject", subject);
  if (tenant.length === 0 && subject.length > 0)
    throw new RegistryError("invalid_query", "A subject needs a tenant.");
  if (typeof unscoped !== "boolean") throw invalidArgument("unscoped", "true or false", unscoped);
  if (typeof fresh !== "boolean") throw invalidArgument("fresh", "true or false", fresh);
  return { tenant, subject, unscoped, fresh, policy: policy === undefined ? undefined : parsePolicy(policy) };
}

/** The common case, on every read: a loop over a short string is quicker than a regular expression. */
function isPlainName(name: unknown): boolean {
  if (typeof name !== "string" || name.length > MAX_NAME_LENGTH) return false;
  for (let index = 0; index < name.length; index++) {
    const code = name.charCodeAt(index);
    if (code < 0x20 || code > 0x7e) return false;
  }
  return true;
}

function checkScopeName(what: string, name: string): string {
  if (isPlainName(name)) return name;
  checkName(what, name);
  if (!/[\p{Cc}\p{Cs}]/u.test(name)) return name;
  throw invalidArgument(`The ${what}`, "free of control characters and lone surrogates", name);
}

/** A misspelt field must not widen an app's audience, or pass a tenant's source off as the operator's. */
export function ownerKey(owner: OwnerScope | undefined): string {
  const key = callerKey(viewOf({ caller: owner }));
  if (owner !== undefined) checkOptions("The owner", owner, ["tenant", "subject"]);
  return key;
}

/** The scope key for a write. A caller may carry other fields, but a slip must never make it the global one. */
export function writerKey(opts: ReadOpts | undefined): string {
  const key = callerKey(viewOf(opts));
  if (key !== GLOBAL_KEY || opts === undefined) return key;
  refuseMisplacedScope(opts, "caller");
  if (opts.caller && !("tenant" in opts.caller))
    checkOptions("The caller", opts.caller, ["tenant", "subject"]);
  return key;
}

export function refuseMisplacedScope(opts: object, proper: "caller" | "owner"): void {
  const given = (field: string) => (opts as Record<string, unknown>)[field] !== undefined;
  const misplaced = given(proper) ? undefined : ["caller", "owner", "tenant", "subject"].find(given);
  if (misplaced) {
    throw new RegistryError(
      "invalid_query",
      `This call takes { ${proper}: { tenant, subject } }, not ${misplaced}.`,
    );
  }
}

/** The one scope whose apps this caller may change. */
function callerKey({ tenant, subject, unscoped }: View): string {
  if (unscoped) return UNSCOPED_KEY;
  return subject === "" ? tenant : tenant + SEPARATOR + subject;
}

/** The scopes whose apps this caller sees. */
export function visibleKeys(view: View): string[] {
  if (view.unscoped) return [UNSCOPED_KEY];
  if (view.tenant === "") return [GLOBAL_KEY];
  return view.subject === "" ? [GLOBAL_KEY, view.tenant] : [GLOBAL_KEY, view.tenant, callerKey(view)];
}

export function ownerOfKey(key: string): OwnerScope {
  if (key === GLOBAL_KEY) return GLOBAL_OWNER;
  const [tenant, subject] = key.split(SEPARATOR);
  return Object.freeze(subject === undefined ? { tenant } : { tenant, subject });
}

/** `app.owner` must come from `ownerOfKey`. */
export function canSee(view: View, app: { owner: OwnerScope; id: string }): boolean {
  const { owner } = app;
  if (owner === GLOBAL_OWNER) return view.policy === undefined || permits(view.policy, app.id);
  return (
    view.unscoped ||
    (owner.tenant === view.tenant && (owner.subject === undefined || owner.subject === view.subject))
  );
}

/** Why `caller` may not change an app in `scope`. lua/includes/app-write.lua decides the same inside Redis. */
export function writeRefusal(caller: string, scope: string): "forbidden" | "unknown_app" | undefined {
  if (caller === UNSCOPED_KEY || caller === scope) return undefined;
  return scope === GLOBAL_KEY || caller.startsWith(scope + SEPARATOR) ? "forbidden" : "unknown_app";
}

/** Privileged host capabilities are for global apps alone: ownership gives availability, never trust. */
export function mayUseHostCapabilities(app: { owner: OwnerScope }): boolean {
  // A value with no owner at all, such as a LoadedApp, proves nothing.
  return isRecord(app?.owner) && !app.owner.tenant && !app.owner.subject;
}
