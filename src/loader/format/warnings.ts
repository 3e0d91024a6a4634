// Where a description departs from the format, in ways that a host can live with.
import { quote } from "../../core/errors.ts";
import { fieldOf, isRecord } from "../../core/json.ts";
import { problemsIn } from "../../core/parse.ts";
import * as is from "../../core/schema.ts";
import type { AppDescription } from "../types.ts";
import {
  ACTION_TYPES,
  HEALTH_CREDENTIALS,
  HEALTH_KINDS,
  HEALTH_SCOPES,
  HEALTH_SEVERITIES,
  OUTPUT_TYPES,
  PARAM_TYPES,
} from "./choices.ts";
import { AUTH_TYPES, isDynamicOptions } from "./w6w-types.ts";

const TEXT = is.optional(is.text);
const FLAG = is.optional(is.flag);
const LIST = is.optional(is.anyList);

/** `{}` says that there is no image. */
const IMAGE = is.matching(
  "an object with svg, url or sizes",
  (image) =>
    isRecord(image) &&
    (Object.keys(image).length === 0 || (image.svg ?? image.url ?? image.sizes) !== undefined),
);

const MANIFEST = is.someFields({
  appearance: is.optional(
    is.someFields({
      icon: IMAGE,
      brandColor: TEXT,
      darkMode: is.optional(is.someFields({ icon: is.optional(IMAGE), brandColor: TEXT })),
    }),
  ),
  author: is.optional(is.someFields({ name: is.text })),
  license: TEXT,
  keywords: is.optional(is.listOf(is.text)),
  screenshots: is.optional(is.listOf(IMAGE)),
  localizations: is.optional(is.someFields({})),
});

function listOrHook(item: is.Schema) {
  return is.optional(
    is.dependingOn((value) => (isRecord(value) && isDynamicOptions(value) ? is.anything : is.listOf(item))),
  );
}

const OPTION_VALUE = is.matching("a string or a number", (value) =>
  ["string", "number"].includes(typeof value),
);

const PARAM = is.someFields({
  key: is.nonEmptyText,
  label: is.text,
  type: is.oneOf(PARAM_TYPES),
  hint: TEXT,
  required: FLAG,
  secret: FLAG,
  options: listOrHook(is.someFields({ value: OPTION_VALUE, label: is.text })),
  children: LIST,
  item: is.optional(is.someFields({ fields: LIST })),
});

const STEP = {
  title: is.nonEmptyText,
  description: TEXT,
  params: LIST,
  output: listOrHook(is.someFields({ key: is.text, label: is.text, type: is.oneOf(OUTPUT_TYPES) })),
  requiresAuth: FLAG,
};

const AUTH = is.someFields({
  key: is.nonEmptyText,
  type: is.oneOf(AUTH_TYPES),
  displayName: is.nonEmptyText,
  fields: LIST,
  oauth2: is.optional(
    is.someFields({ authorizationUrl: is.text, tokenUrl: is.text, scopes: is.optional(is.listOf(is.text)) }),
  ),
  apiKey: is.optional(is.someFields({ in: is.oneOf(["header", "query", "body"]), name: is.text })),
});

const CHECK = is.someFields({
  title: is.nonEmptyText,
  kind: is.oneOf(HEALTH_KINDS),
  scope: is.optional(is.oneOf(HEALTH_SCOPES)),
  credential: is.optional(is.oneOf(HEALTH_CREDENTIALS)),
  severity: is.optional(is.oneOf(HEALTH_SEVERITIES)),
  covers: is.optional(is.listOf(is.text)),
  feed: is.optional(is.someFields({ url: is.text })),
});

const PARTS = [
  {
    part: "actions",
    noun: "action",
    form: "params",
    schema: is.someFields({ ...STEP, type: is.oneOf(ACTION_TYPES), idempotent: FLAG }),
  },
  { part: "auth", noun: "auth method", form: "fields", schema: AUTH },
  { part: "triggers", noun: "trigger", form: "params", schema: is.someFields(STEP) },
  { part: "health", noun: "health check", form: "params", schema: CHECK },
] as const;

export function* formatWarnings(description: AppDescription): Iterable<string> {
  yield* problemsIn(MANIFEST, description.manifest, "the manifest");
  for (const { part, noun, form, schema } of PARTS) {
    for (const item of description[part] ?? []) {
      const name = `${noun} ${quote(fieldOf(item, "key"))}`;
      yield* problemsIn(schema, item, "it").map((problem) => `${name}: ${problem}`);
      yield* formWarnings(fieldOf(item, form), `${name}, ${form}`);
    }
  }
  const actionKeys = new Set(description.actions.map((action) => fieldOf(action, "key")));
  for (const declared of description.interfaces ?? []) {
    const methods = fieldOf(declared, "methods");
    for (const [name, method] of Object.entries(isRecord(methods) ? methods : {})) {
      const action = fieldOf(fieldOf(method, "uses"), "action");
      if (actionKeys.has(action)) continue;
      yield `interface ${quote(declared.interfaceId)}: method ${quote(name)} uses no action of this app, but ${quote(action)}`;
    }
  }
}

/** `keys` are those of the values beside these: a section's children share the form around it. */
function* formWarnings(params: unknown, place: string, keys = new Set<unknown>()): Iterable<string> {
  for (const [index, param] of Array.isArray(params) ? params.entries() : []) {
    const name = `${place}[${index}]`;
    yield* problemsIn(PARAM, param, "it").map((problem) => `${name}: ${problem}`);
    if (!isRecord(param)) continue;
    const isSection = param.type === "section";
    if (!isSection && param.key !== undefined) {
      if (keys.has(param.key)) yield `${name}: the key ${quote(param.key)} is used twice`;
      keys.add(param.key);
    }
    yield* formWarnings(param.children, `${name}.children`, isSection ? keys : undefined);
    yield* formWarnings(fieldOf(param.item, "fields"), `${name}.item.fields`);
  }
}
