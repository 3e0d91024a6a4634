import { quote, type Refuse, RegistryError, refuseAs } from "../../core/errors.ts";
import { copyJson, fieldOf, isRecord } from "../../core/json.ts";
import { parse, problemsIn } from "../../core/parse.ts";
import * as is from "../../core/schema.ts";
import { MAX_BUNDLE_BYTES, MAX_DESCRIPTION_BYTES, MIB } from "../../loader/limits.ts";
import type { StoredCode } from "../../loader/types.ts";
import type { AppVersion } from "../types.ts";
import { APP_ID, CLASSIFICATION_FIELDS, NAME } from "./arguments.ts";
import { MAX_LABELS, MAX_SOURCE_REF_LENGTH, MAX_TITLE_LENGTH } from "./limits.ts";
import { isVersion } from "./semver.ts";

const SEMVER = is.such(NAME, 'strict SemVer, such as "1.2.0"', isVersion);
const ACTION_KEY = /^[\w.:-]+$/;
const INTERFACES = is.optional(is.listOf(is.someFields({ interfaceId: is.text })));
const SHOWN_FIELDS = {
  name: is.nonEmptyText,
  displayName: is.nonEmptyText,
  description: is.nullish(is.text),
  categories: is.nullish(is.listOf(is.text)),
  classification: is.nullish(is.someFields(CLASSIFICATION_FIELDS)),
};

/** What the registry relies on. The rest of a version is stored as it comes. */
const VERSION = is.unless(
  is.someFields({
    id: APP_ID,
    version: SEMVER,
    digest: is.such(is.text, "a hex sha-256", (digest) => /^[ -~]{1,255}$/.test(digest)),
    sourceRef: is.text,
    registeredAt: is.text,
    origin: is.someFields({}),
    manifest: is.someFields({ id: is.text, version: is.text, ...SHOWN_FIELDS }),
    auth: is.anyList,
    actions: is.anyList,
    interfaces: INTERFACES,
  }),
  ({ id, version, manifest, actions }) => {
    if (manifest.id !== id || manifest.version !== version) {
      return `is ${quote(id)} ${version}, but its manifest says ${quote(manifest.id)} ${quote(manifest.version)}`;
    }
    if (manifest.classification?.successor === id) return "names itself as manifest.classification.successor";
    // An app has dozens of actions, and a schema for each would add a tenth to every write.
    const keys = new Set<string>();
    for (const action of actions) {
      const key = fieldOf(action, "key");
      if (typeof key !== "string" || !ACTION_KEY.test(key)) {
        return `needs letters, digits and "-_.:" as actions[${keys.size}].key, not ${quote(key)}`;
      }
      if (keys.has(key)) return `has two actions with the key ${quote(key)}`;
      keys.add(key);
    }
    return undefined;
  },
);

const TITLE = is.textUpTo(MAX_TITLE_LENGTH);
const SIZES = is.someFields({
  sourceRef: is.textUpTo(MAX_SOURCE_REF_LENGTH),
  registeredAt: NAME,
  manifest: is.someFields({ name: TITLE, displayName: TITLE, categories: is.nullish(is.listOf(NAME)) }),
  interfaces: is.optional(is.listOf(is.someFields({ interfaceId: NAME }))),
});

const CODE = is.someFields({ bundle: is.text });

function refusalOf(version: unknown): Refuse {
  const source =
    isRecord(version) && typeof version.sourceRef === "string" ? ` from ${quote(version.sourceRef)}` : "";
  return refuseAs("invalid_app", `The app${source} cannot be stored: `);
}

export function checkVersion(version: unknown): asserts version is AppVersion {
  parse(VERSION, version, "it", refusalOf(version));
  checkOrigin((version as AppVersion).origin);
}

/** All that `checkVersion` would refuse in what an author wrote. A missing field is the loader's to report. */
export function problemsOf({ manifest, actions, interfaces }: AppVersion): string[] {
  const written = Object.entries({ id: APP_ID, version: SEMVER, ...SHOWN_FIELDS }).filter(
    ([field]) => field in manifest,
  );
  const oddKeys = actions.map(({ key }) => key).filter((key) => !ACTION_KEY.test(key));
  return [
    ...problemsIn(
      is.someFields({ ...Object.fromEntries(written), interfaces: INTERFACES }),
      { ...manifest, interfaces },
      "it",
    ),
    ...oddKeys.map((key) => `action ${quote(key)}: its key must be made of letters, digits and "-_.:"`),
  ];
}

/** What every replica holds of a version, whether or not it is ever read there, must stay small. */
export function checkSizes(version: AppVersion): void {
  const refuse = refusalOf(version);
  const { manifest, interfaces } = version;
  for (const [name, labels] of Object.entries({ categories: manifest.categories, interfaces })) {
    if (labels && labels.length > MAX_LABELS) throw refuse(`it has more than ${MAX_LABELS} ${name}`, true);
  }
  parse(SIZES, version, "it", refuse);
}

export function checkOrigin(origin: unknown = "local"): void {
  const kind = isRecord(origin) ? origin.kind : origin;
  if (kind === "local") return;
  throw new RegistryError(
    "unsupported_origin",
    `The origin ${quote(kind)} is not supported. Only "local" is.`,
  );
}

/** A frozen copy of an app's description or code, refused if JSON cannot hold it. */
export function copyAppData<T>(what: string, value: T): T {
  return copyJson(value, MAX_DESCRIPTION_BYTES, refuseAs("invalid_app", `${what} cannot be stored: `));
}

export function copyCode(code: unknown): StoredCode {
  const { bundle } = parse(CODE, code, "code");
  if (Buffer.byteLength(bundle) > MAX_BUNDLE_BYTES) {
    throw new RegistryError("too_large", `The app's bundle is larger than ${MAX_BUNDLE_BYTES / MIB} MiB.`);
  }
  return Object.freeze({ ...copyAppData("The app's code", { ...(code as StoredCode), bundle: "" }), bundle });
}
