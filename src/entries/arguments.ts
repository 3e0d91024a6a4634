import * as is from "../core/schema.ts";
import type { ApplyOptions, Attribution, EntryLoadOptions } from "./model/types.ts";

export const OWNER = is.such(is.text, "a string that is not blank", (owner) => owner.trim() !== "");

const ATTRIBUTION = {
  by: is.optional(is.textUpTo(256)),
  note: is.optional(is.textUpTo(4096)),
} satisfies is.FieldsOf<Attribution>;

/** One that starts elsewhere, or is negated, would exclude nothing in silence. */
const GLOB = is.such(is.textUpTo(4096), 'a glob within the folder, such as "**/test"', (glob) =>
  /^(?![/!]|\.\.(\/|$))./.test(glob),
);

export const ROLLBACK_OPTIONS = is.fields(ATTRIBUTION);

export const APPLY_OPTIONS = is.fields({
  ...ATTRIBUTION,
  expectHead: is.optional(is.flag),
} satisfies is.FieldsOf<ApplyOptions>);

export const LOAD_OPTIONS = is.fields({
  owner: OWNER,
  exclude: is.optional(is.listOf(GLOB)),
  dryRun: is.optional(is.flag),
  ...ATTRIBUTION,
} satisfies is.FieldsOf<EntryLoadOptions>);
