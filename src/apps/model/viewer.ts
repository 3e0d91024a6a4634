import { isPlainObject, isRecord } from "../../core/json.ts";
import type { Schema } from "../../core/schema.ts";
import type { OwnerScope, ReadOpts } from "../types.ts";
import { LOAD_OPTS, parseOpts, READ_OPTS } from "./arguments.ts";
import { MAX_NAME_LENGTH } from "./limits.ts";
import { type Policy, permits, policyOf } from "./policy.ts";
import { GLOBAL_KEY, GLOBAL_OWNER, ownerKey, UNSCOPED_KEY } from "./scope.ts";

/** Who is reading, and how: a read's `opts`, checked. An unset tenant or subject is `""`. */
export interface Viewer {
  readonly tenant: string;
  readonly subject: string;
  readonly unscoped: boolean;
  readonly fresh: boolean;
  readonly policy: Policy | undefined;
}

const GLOBAL_VIEWER: Viewer = { tenant: "", subject: "", unscoped: false, fresh: false, policy: undefined };

/** The parser would take longer than a whole warm read, so it sees only what the quick checks do not pass. */
export function viewerOf(opts: ReadOpts | undefined, schema: Schema = READ_OPTS): Viewer {
  if (opts === undefined) return GLOBAL_VIEWER;
  if (!hasUsualKeys(opts, schema === LOAD_OPTS)) parseOpts(schema, opts);
  const { caller = GLOBAL_OWNER, unscoped = false, fresh = false, policy: given } = opts;
  if (!isUsualCaller(caller) || typeof unscoped !== "boolean" || typeof fresh !== "boolean")
    parseOpts(schema, opts);
  const policy = given === undefined ? undefined : (usualPolicy(given) ?? parsedPolicy(opts, schema));
  return { tenant: caller.tenant ?? "", subject: caller.subject ?? "", unscoped, fresh, policy };
}

function hasUsualKeys(opts: unknown, takesVersion: boolean): boolean {
  let any = false;
  for (const key in opts as object) {
    any = key === "caller" || key === "fresh" || key === "policy" || key === "unscoped";
    if (!any && !(takesVersion && key === "version")) return false;
  }
  return any || isPlainObject(opts);
}

function isUsualCaller(caller: unknown): boolean {
  if (!isRecord(caller)) return false;
  const { tenant = "", subject = "" } = caller;
  return isUsualName(tenant, 0) && isUsualName(subject, 1) && (tenant !== "" || subject === "");
}

/** The last tenant and subject that passed: one request often makes several reads. */
const lastNames: unknown[] = ["", ""];

/** A loop over a short string is quicker than a regular expression. */
function isUsualName(name: unknown, place: 0 | 1): boolean {
  if (name === lastNames[place]) return true;
  if (typeof name !== "string" || name.length > MAX_NAME_LENGTH) return false;
  for (let index = 0; index < name.length; index++) {
    const code = name.charCodeAt(index);
    if (code < 0x20 || (code > 0x7e && code < 0xa0) || (code >= 0xd800 && code < 0xe000)) return false;
  }
  lastNames[place] = name;
  return true;
}

function usualPolicy(given: unknown): Policy | undefined {
  if (!isPlainObject(given)) return undefined;
  const policy = policyOf(given);
  for (const key in given) {
    if ((key !== "blocked" && key !== "allowOnly") || (!policy[key] && given[key] !== undefined))
      return undefined;
  }
  return policy;
}

function parsedPolicy(opts: ReadOpts, schema: Schema): Policy {
  return policyOf((parseOpts(schema, opts) as Required<ReadOpts>).policy);
}

/** The scopes whose apps a viewer sees. */
export function visibleKeys(viewer: Viewer): string[] {
  if (viewer.unscoped) return [UNSCOPED_KEY];
  if (viewer.tenant === "") return [GLOBAL_KEY];
  return viewer.subject === "" ? [GLOBAL_KEY, viewer.tenant] : [GLOBAL_KEY, viewer.tenant, ownerKey(viewer)];
}

/** `app.owner` must come from `ownerOfKey`. */
export function canSee(viewer: Viewer, app: { owner: OwnerScope; id: string }): boolean {
  const { owner } = app;
  if (owner === GLOBAL_OWNER) return viewer.policy === undefined || permits(viewer.policy, app.id);
  return (
    viewer.unscoped ||
    (owner.tenant === viewer.tenant && (owner.subject === undefined || owner.subject === viewer.subject))
  );
}
