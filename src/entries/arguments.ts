import { ATTRIBUTION_FIELDS } from "../apps/model/arguments.ts";
import * as is from "../core/schema.ts";
import type { ApplyOptions, EntryLoadOptions } from "./model/types.ts";

export const OWNER = is.such(is.text, "a string that is not blank", (owner) => owner.trim() !== "");

/** One that starts elsewhere, or is negated, would exclude nothing in silence. */
const GLOB = is.such(is.textUpTo(4096), 'a glob within the folder, such as "**/test"', (glob) =>
  /^(?![/!]|\.\.(\/|$))./.test(glob),
);

export const ROLLBACK_OPTIONS = is.fields(ATTRIBUTION_FIELDS);

export const APPLY_OPTIONS = is.fields({
  ...ATTRIBUTION_FIELDS,
  expectHead: is.optional(is.flag),
} satisfies is.FieldsOf<ApplyOptions>);

export const LOAD_OPTIONS = is.fields({
  owner: OWNER,
  exclude: is.optional(is.listOf(GLOB)),
  dryRun: is.optional(is.flag),
  ...ATTRIBUTION_FIELDS,
} satisfies is.FieldsOf<EntryLoadOptions>);
