// What the app registry and its stores take, and so all that they take.
import { invalidQuery } from "../../core/errors.ts";
import { parse } from "../../core/parse.ts";
import * as is from "../../core/schema.ts";
import type {
  Attribution,
  DeployOpts,
  ExportOpts,
  HistoryQuery,
  IconOpts,
  ImportFileOpts,
  LoadOpts,
  OverlayPatch,
  OwnerScope,
  PackOpts,
  PageQuery,
  PlanOpts,
  PutVersionInput,
  ReadOpts,
  ReadPolicy,
  RefreshOpts,
  RegisterOpts,
  ReleaseQuery,
  RemoveOpts,
  WatchOpts,
} from "../types.ts";
import { isAppId, MATURITIES, type OverlayChanges, VISIBILITIES } from "./lifecycle.ts";
import { MAX_NAME_LENGTH, MAX_NOTE_LENGTH } from "./limits.ts";
import { idSetOf } from "./policy.ts";

export const NAME = is.textUpTo(MAX_NAME_LENGTH);
export const APP_ID = is.such(
  NAME,
  'two or more dot-separated labels of a-z, 0-9 and "-", such as "com.acme.billing"',
  isAppId,
);

/** For an argument that names something: any short string will do, since it may simply be unknown. */
export function checkName(what: string, value: unknown): asserts value is string {
  if (typeof value !== "string" || value.length > MAX_NAME_LENGTH) parse(NAME, value, what);
}

const SCOPE_NAME = is.such(
  NAME,
  "free of control characters and lone surrogates",
  (name) => !/[\p{Cc}\p{Cs}]/u.test(name),
);

function scope(schema: is.Schema<OwnerScope>) {
  return is.optional(
    is.unless(schema, ({ tenant, subject }) => !tenant && !!subject && "has a subject and no tenant"),
  );
}

/** A misspelt or `undefined` name would make a user the tenant, and a tenant the operator. */
export const OWNER = scope(
  is.fields({ tenant: is.exactOptional(SCOPE_NAME), subject: is.exactOptional(SCOPE_NAME) }),
);
/** On a read the same slip can only hide apps, so a host may pass its own record of the user. */
const READER = scope(is.someFields({ tenant: is.optional(SCOPE_NAME), subject: is.optional(SCOPE_NAME) }));

const IDS = is.optional(
  is.matching<readonly string[]>("an array of ids", (ids) => idSetOf(ids) !== undefined),
);
const POLICY = is.optional(is.fields({ blocked: IDS, allowOnly: IDS } satisfies is.FieldsOf<ReadPolicy>));

export const SCOPE_FIELDS = { caller: OWNER, unscoped: is.optional(is.flag), policy: POLICY };
export const ATTRIBUTION_FIELDS = {
  by: is.optional(NAME),
  note: is.optional(is.textUpTo(MAX_NOTE_LENGTH)),
} satisfies is.FieldsOf<Attribution>;
/** `fresh` asks for what these calls do anyway, so one object can serve them and reads. */
const OWN_FIELDS = { ...SCOPE_FIELDS, fresh: is.optional(is.flag) };
const WRITE_FIELDS = { ...OWN_FIELDS, ...ATTRIBUTION_FIELDS };
const READ_FIELDS = { ...OWN_FIELDS, caller: READER };
const SIGNAL = is.optional(is.abortSignal);

export const READ_OPTS = is.fields(READ_FIELDS satisfies is.FieldsOf<ReadOpts>);
export const LOAD_OPTS = is.fields({
  ...READ_FIELDS,
  version: is.anything,
  digest: is.optional(is.text),
  codeDigest: is.optional(is.text),
} satisfies is.FieldsOf<LoadOpts>);
export const ICON_OPTS = is.fields({
  ...READ_FIELDS,
  version: is.optional(NAME),
  dark: is.optional(is.flag),
} satisfies is.FieldsOf<IconOpts>);
/** For a read of what a caller may change, where a slip in the caller would show the operator's. */
export const OWN_OPTS = is.fields(OWN_FIELDS);
export const WATCH_OPTS = is.fields({
  ...READ_FIELDS,
  signal: SIGNAL,
} satisfies is.FieldsOf<WatchOpts & ReadOpts>);
export const WRITE_OPTS = is.fields(WRITE_FIELDS);

export const REMOVE_OPTS = is.unless(
  is.fields({
    ...WRITE_FIELDS,
    version: is.optional(is.such(NAME, "a version number", (version) => version !== "")),
    allVersions: is.optional(is.flag),
  } satisfies is.FieldsOf<RemoveOpts & ReadOpts>),
  ({ version, allVersions }) =>
    (version === undefined) === !allVersions && "must have exactly one of version and allVersions: true",
);

export const REFRESH_OPTS = is.fields({
  ...WRITE_FIELDS,
  versionBump: is.optional(is.oneOf(["patch", "minor", "major"]), "patch"),
  signal: SIGNAL,
} satisfies is.FieldsOf<RefreshOpts & ReadOpts>);

const SOURCE_FIELDS = { owner: OWNER, policy: POLICY, signal: SIGNAL };
const ENTRY_FIELDS = {
  paths: is.optional(is.listOf(is.text)),
  onProgress: is.optional(is.callback<(progress: object) => void>()),
};
const REGISTER_FIELDS = {
  ...SOURCE_FIELDS,
  ...ATTRIBUTION_FIELDS,
  promote: is.optional(is.flag),
  origin: is.anything,
};
export const REGISTER_OPTS = is.fields(REGISTER_FIELDS satisfies is.FieldsOf<RegisterOpts>);
export const PACK_OPTS = is.fields({
  ...REGISTER_FIELDS,
  ...ENTRY_FIELDS,
} satisfies is.FieldsOf<PackOpts>);

export const PREVIEW_OPTS = is.fields(SOURCE_FIELDS);

/** It takes what `deploy` does, short of a condition, so that one object can serve both. */
const PLAN_FIELDS = { ...SOURCE_FIELDS, ...ENTRY_FIELDS, ...ATTRIBUTION_FIELDS };
export const PLAN_OPTS = is.fields(PLAN_FIELDS satisfies is.FieldsOf<PlanOpts>);
export const DEPLOY_OPTS = is.fields({
  ...PLAN_FIELDS,
  expect: is.optional(is.nonEmptyText),
  confirm: is.optional(is.callback<DeployOpts["confirm"]>()),
} satisfies is.FieldsOf<DeployOpts>);
export const EXPORT_OPTS = is.fields({ ...OWN_FIELDS, signal: SIGNAL } satisfies is.FieldsOf<ExportOpts>);
export const IMPORT_OPTS = is.fields({
  ...WRITE_FIELDS,
  dryRun: is.optional(is.flag),
  signal: SIGNAL,
} satisfies is.FieldsOf<ImportFileOpts>);

export const isLimit = (value: unknown) => typeof value === "number" && !Number.isNaN(value);
export const LIMIT = is.optional(is.matching<number>("a number", isLimit));
export const RELEASE_ID = is.optional(is.wholeNumber(1));
const PAGE_FIELDS = { limit: LIMIT, cursor: is.optional(is.text) };
export const RELEASES_QUERY = is.fields(PAGE_FIELDS satisfies is.FieldsOf<PageQuery>);
export const STORED_RELEASES_QUERY = is.fields({
  ...PAGE_FIELDS,
  id: RELEASE_ID,
  own: is.optional(is.flag),
} satisfies is.FieldsOf<ReleaseQuery>);
export const HISTORY_QUERY = is.fields({
  ...PAGE_FIELDS,
  id: is.optional(NAME),
} satisfies is.FieldsOf<HistoryQuery>);

export const PUT_VERSION_INPUT = is.fields({
  version: is.anything,
  code: is.anything,
  icons: is.anything,
  ...ATTRIBUTION_FIELDS,
  owner: OWNER,
  promoteToLatestIfHigher: is.optional(is.flag, true),
  onlyIfRegistered: is.optional(is.flag, false),
} satisfies is.FieldsOf<PutVersionInput>);

/** Only `undefined` stands for no options: `null` is more likely a lookup that failed. */
export function parseOpts<T>(schema: is.Schema<T>, opts: unknown = {}): T {
  return parse(schema, opts, "opts");
}

/** Not a spread, which would lose a scope or a policy that `opts` inherits. */
export function readOptsIn({ caller, unscoped, policy, fresh }: ReadOpts = {}): ReadOpts {
  return { caller, unscoped, policy, fresh };
}

/** Without the keys that are not set, which a store of the RFC's does not know. */
export function attributionIn({ by, note }: Attribution): Attribution {
  return { ...(by && { by }), ...(note && { note }) };
}

export const CLASSIFICATION_FIELDS = {
  maturity: is.nullish(is.oneOf(MATURITIES)),
  visibility: is.nullish(is.oneOf(VISIBILITIES)),
  successor: is.nullish(APP_ID),
} satisfies is.FieldsOf<OverlayPatch>;
const OVERLAY_PATCH = is.fields(CLASSIFICATION_FIELDS);

export function parseOverlayPatch(id: string, patch: OverlayPatch): OverlayChanges {
  const parsed = parse(OVERLAY_PATCH, patch, "The overlay patch");
  if (parsed.successor === id) throw invalidQuery("An app cannot be its own successor");
  return Object.entries(parsed).map(([field, value]) => [field, value ?? ""]) as OverlayChanges;
}
