// What the app registry and its stores take, and so all that they take.
import { RegistryError } from "../../core/errors.ts";
import {
  abortSignal,
  anything,
  callback,
  exactOptional,
  type FieldsOf,
  fields,
  flag,
  listOf,
  matching,
  nullish,
  oneOf,
  optional,
  parse,
  type Schema,
  someFields,
  such,
  text,
  textUpTo,
  unless,
} from "../../core/schema.ts";
import type {
  LoadOpts,
  OverlayPatch,
  OwnerScope,
  PackOpts,
  PutVersionInput,
  ReadOpts,
  ReadPolicy,
  RefreshOpts,
  RegisterOpts,
  RemoveOpts,
  WatchOpts,
} from "../types.ts";
import { isAppId, MATURITIES, type OverlayChanges, VISIBILITIES } from "./lifecycle.ts";
import { MAX_NAME_LENGTH } from "./limits.ts";
import { idSetOf } from "./policy.ts";

export const NAME = textUpTo(MAX_NAME_LENGTH);
export const APP_ID = such(
  NAME,
  'two or more dot-separated labels of a-z, 0-9 and "-", such as "com.acme.billing"',
  isAppId,
);

/** For an argument that names something: any short string will do, since it may simply be unknown. */
export function checkName(what: string, value: unknown): asserts value is string {
  if (typeof value !== "string" || value.length > MAX_NAME_LENGTH) parse(NAME, value, what);
}

const SCOPE_NAME = such(
  NAME,
  "free of control characters and lone surrogates",
  (name) => !/[\p{Cc}\p{Cs}]/u.test(name),
);

function scope(schema: Schema<OwnerScope>) {
  return optional(
    unless(schema, ({ tenant, subject }) => !tenant && !!subject && "has a subject and no tenant"),
  );
}

/** A misspelt or `undefined` name would make a user the tenant, and a tenant the operator. */
const OWNER = scope(fields({ tenant: exactOptional(SCOPE_NAME), subject: exactOptional(SCOPE_NAME) }));
/** On a read the same slip can only hide apps, so a host may pass its own record of the user. */
const READER = scope(someFields({ tenant: optional(SCOPE_NAME), subject: optional(SCOPE_NAME) }));

const IDS = optional(matching<readonly string[]>("an array of ids", (ids) => idSetOf(ids) !== undefined));
const POLICY = optional(fields({ blocked: IDS, allowOnly: IDS } satisfies FieldsOf<ReadPolicy>));

export const SCOPE_FIELDS = { caller: OWNER, unscoped: optional(flag), policy: POLICY };
/** `fresh` asks for what a write does anyway, so one object can serve reads and writes. */
const WRITE_FIELDS = { ...SCOPE_FIELDS, fresh: optional(flag) };
const READ_FIELDS = { ...WRITE_FIELDS, caller: READER };

export const READ_OPTS = fields(READ_FIELDS satisfies FieldsOf<ReadOpts>);
export const LOAD_OPTS = fields({ ...READ_FIELDS, version: anything } satisfies FieldsOf<LoadOpts>);
export const WATCH_OPTS = fields({ ...READ_FIELDS, signal: optional(abortSignal) } satisfies FieldsOf<
  WatchOpts & ReadOpts
>);
export const WRITE_OPTS = fields(WRITE_FIELDS);

export const REMOVE_OPTS = unless(
  fields({
    ...WRITE_FIELDS,
    version: optional(such(NAME, "a version number", (version) => version !== "")),
    allVersions: optional(flag),
  } satisfies FieldsOf<RemoveOpts & ReadOpts>),
  ({ version, allVersions }) =>
    (version === undefined) === !allVersions && "must have exactly one of version and allVersions: true",
);

export const REFRESH_OPTS = fields({
  ...WRITE_FIELDS,
  versionBump: optional(oneOf(["patch", "minor", "major"]), "patch"),
} satisfies FieldsOf<RefreshOpts & ReadOpts>);

const REGISTER_FIELDS = { owner: OWNER, policy: POLICY, promote: optional(flag), origin: anything };
export const REGISTER_OPTS = fields(REGISTER_FIELDS satisfies FieldsOf<RegisterOpts>);
export const PACK_OPTS = fields({
  ...REGISTER_FIELDS,
  paths: optional(listOf(text)),
  onProgress: optional(callback<PackOpts["onProgress"]>()),
} satisfies FieldsOf<PackOpts>);

export const PUT_VERSION_INPUT = fields({
  version: anything,
  code: anything,
  owner: OWNER,
  promoteToLatestIfHigher: optional(flag, true),
  onlyIfRegistered: optional(flag, false),
} satisfies FieldsOf<PutVersionInput>);

/** Only `undefined` stands for no options: `null` is more likely a lookup that failed. */
export function parseOpts<T>(schema: Schema<T>, opts: unknown = {}): T {
  return parse(schema, opts, "opts");
}

export const CLASSIFICATION_FIELDS = {
  maturity: nullish(oneOf(MATURITIES)),
  visibility: nullish(oneOf(VISIBILITIES)),
  successor: nullish(APP_ID),
} satisfies FieldsOf<OverlayPatch>;
const OVERLAY_PATCH = fields(CLASSIFICATION_FIELDS);

export function parseOverlayPatch(id: string, patch: OverlayPatch): OverlayChanges {
  const parsed = parse(OVERLAY_PATCH, patch, "The overlay patch");
  if (parsed.successor === id)
    throw new RegistryError("invalid_query", "An app cannot be its own successor.");
  return Object.entries(parsed).map(([field, value]) => [field, value ?? ""]) as OverlayChanges;
}
