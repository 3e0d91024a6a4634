import { quote, RegistryError, refuseAs } from "../../core/errors.ts";
import { copyJson, isRecord } from "../../core/json.ts";
import {
  anything,
  listOf,
  nonEmptyText,
  nullish,
  optional,
  parse,
  someFields,
  such,
  text,
  unless,
} from "../../core/schema.ts";
import { MAX_BUNDLE_BYTES, MAX_DESCRIPTION_BYTES, MIB } from "../../loader/limits.ts";
import type { StoredCode } from "../../loader/types.ts";
import type { AppVersion } from "../types.ts";
import { APP_ID, CLASSIFICATION_FIELDS, NAME } from "./arguments.ts";
import { summaryFieldsOf } from "./row.ts";
import { isVersion } from "./semver.ts";

const MAX_SUMMARY_LENGTH = 32_768;

const ACTION = someFields({
  key: such(text, 'made of letters, digits and "-_.:"', (key) => /^[\w.:-]+$/.test(key)),
});

/** What the registry relies on. The rest of a version is stored as it comes. */
const VERSION = unless(
  someFields({
    id: APP_ID,
    version: such(NAME, 'strict SemVer, such as "1.2.0"', isVersion),
    digest: such(text, "a hex sha-256", (digest) => /^[ -~]{1,255}$/.test(digest)),
    sourceRef: text,
    registeredAt: text,
    origin: someFields({}),
    manifest: someFields({
      id: text,
      version: text,
      name: nonEmptyText,
      displayName: nonEmptyText,
      description: nullish(text),
      categories: nullish(listOf(text)),
      classification: nullish(someFields(CLASSIFICATION_FIELDS)),
    }),
    auth: listOf(anything),
    actions: listOf(ACTION),
    interfaces: optional(listOf(someFields({ interfaceId: text }))),
  }),
  ({ id, version, manifest, actions }) => {
    if (manifest.id !== id || manifest.version !== version) {
      return `is ${quote(id)} ${version}, but its manifest says ${quote(manifest.id)} ${quote(manifest.version)}`;
    }
    if (manifest.classification?.successor === id) return "names itself as manifest.classification.successor";
    const keys = new Set<string>();
    const repeated = actions.find(({ key }) => keys.size === keys.add(key).size);
    return repeated && `has two actions with the key ${quote(repeated.key)}`;
  },
);

const CODE = someFields({ bundle: text });

export function checkVersion(version: unknown): asserts version is AppVersion {
  const source =
    isRecord(version) && typeof version.sourceRef === "string" ? ` from ${quote(version.sourceRef)}` : "";
  const refuse = refuseAs("invalid_app", `The app${source} cannot be stored: `);
  parse(VERSION, version, "it", refuse);
  checkOrigin((version as AppVersion).origin);
  if (JSON.stringify(Object.values(summaryFieldsOf(version as AppVersion))).length > MAX_SUMMARY_LENGTH) {
    throw refuse(`its names, categories and interface ids take over ${MAX_SUMMARY_LENGTH} characters`, true);
  }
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
