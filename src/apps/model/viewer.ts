import { isPlainObject, isRecord } from "../../core/json.ts";
import type { Schema } from "../../core/schema.ts";
import type { LoadOpts, OwnerScope, ReadOpts } from "../types.ts";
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

export function viewerOf(opts: ReadOpts | undefined, schema?: Schema): Viewer {
  if (opts === undefined) return GLOBAL_VIEWER;
  checkReadOpts(opts, schema);
  const { caller, unscoped = false, fresh = false, policy: given } = opts;
  const policy =
    given === undefined ? undefined : (usualPolicy(given) ?? policyOf(parse(opts, schema).policy));
  return { tenant: caller?.tenant ?? "", subject: caller?.subject ?? "", unscoped, fresh, policy };
}

/** The last names that passed: one request often makes several reads. */
const passed = { tenant: "", subject: "" };

/** All but the policy. The parser takes longer than a whole warm read, so it sees only what is unusual. */
export function checkReadOpts(opts: ReadOpts, schema?: Schema): void {
  if (!hasUsualKeys(opts, schema)) parse(opts, schema);
  const { caller = GLOBAL_OWNER, unscoped = false, fresh = false } = opts;
  if (!isRecord(caller as unknown) || typeof unscoped !== "boolean" || typeof fresh !== "boolean")
    parse(opts, schema);
  const { tenant = "", subject = "" } = caller;
  if (tenant !== passed.tenant && (isUsualName(tenant) || parse(opts, schema))) passed.tenant = tenant;
  if (subject !== passed.subject && (isUsualName(subject) || parse(opts, schema))) passed.subject = subject;
  if (tenant.length === 0 && subject.length > 0) parse(opts, schema);
}

function parse(opts: unknown, schema: Schema = READ_OPTS) {
  return parseOpts(schema, opts) as Required<ReadOpts>;
}

function hasUsualKeys(opts: unknown, schema: Schema | undefined): boolean {
  let any = false;
  for (const key in opts as object) {
    any =
      key === "caller" ||
      key === "fresh" ||
      key === "policy" ||
      key === "unscoped" ||
      (schema === LOAD_OPTS && (key === "version" || isDigest(opts as LoadOpts, key)));
    if (!any) return false;
  }
  return any || isPlainObject(opts);
}

function isDigest(opts: LoadOpts, key: string): boolean {
  return (key === "digest" || key === "codeDigest") && typeof opts[key] === "string";
}

/** A loop over a short string is quicker than a regular expression. */
function isUsualName(name: unknown): boolean {
  if (typeof name !== "string" || name.length > MAX_NAME_LENGTH) return false;
  for (let index = 0; index < name.length; index++) {
    const code = name.charCodeAt(index);
    if (code < 0x20 || (code > 0x7e && (code < 0xa0 || code >= 0xd800))) return false;
  }
  return true;
}

function usualPolicy(given: unknown): Policy | undefined {
  if (!isPlainObject(given)) return undefined;
  const policy = policyOf(given);
  for (const key in given) if (key !== "blocked" && key !== "allowOnly") return undefined;
  if (!policy.blocked && given.blocked !== undefined) return undefined;
  return !policy.allowOnly && given.allowOnly !== undefined ? undefined : policy;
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
