import { quote, RegistryError } from "../../core/errors.ts";
import { copyJson, isRecord, JsonError } from "../../core/json.ts";
import { MAX_DESCRIPTION_BYTES } from "../../loader/limits.ts";
import type { AppVersion } from "../types.ts";
import { APP_ID_FORM, expectedClassification, isAppId, OVERLAY_FIELDS } from "./lifecycle.ts";
import { checkLength } from "./limits.ts";
import { releaseOf } from "./row.ts";
import { isVersion } from "./semver.ts";

const MAX_CARD_LENGTH = 32_768;

/** A frozen copy of an app's description or code, refused if JSON cannot hold it. */
export function copyAppData<T>(what: string, value: T): T {
  try {
    return copyJson(value, MAX_DESCRIPTION_BYTES);
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    throw new RegistryError(
      error.overLimit ? "too_large" : "invalid_app",
      `${what} cannot be stored: ${error.explain()}.`,
    );
  }
}

export function checkOrigin(origin: unknown): void {
  const kind = isRecord(origin) ? origin.kind : origin;
  if (kind !== "local") {
    throw new RegistryError(
      "unsupported_origin",
      `The origin ${quote(kind)} is not supported. Only "local" is.`,
    );
  }
}

/** Checks what the registry relies on. The rest of a version is stored as it comes. */
export function checkVersion(version: unknown): asserts version is AppVersion {
  if (!isRecord(version))
    throw new RegistryError("invalid_app", `A version must be an object, not ${quote(version)}.`);
  const source = typeof version.sourceRef === "string" ? ` from ${quote(version.sourceRef)}` : "";
  const require: Require = (holds, field, expected, value) => {
    if (holds) return;
    const found = value === undefined ? "but it is missing" : `not ${quote(value)}`;
    throw new RegistryError(
      "invalid_app",
      `The app${source} cannot be stored: ${field} must be ${expected}, ${found}.`,
    );
  };

  const { id, version: number, digest, manifest } = version;
  if (typeof id === "string") checkLength("app id", id);
  if (typeof number === "string") checkLength("version", number);
  require(isAppId(id), "id", APP_ID_FORM, id);
  require(typeof number === "string" &&
    isVersion(number), "version", 'strict SemVer, such as "1.2.0"', number);
  require(typeof digest === "string" && /^[ -~]{1,255}$/.test(digest), "digest", "a hex sha-256", digest);
  for (const field of ["sourceRef", "registeredAt"]) {
    require(typeof version[field] === "string", field, "a string", version[field]);
  }
  require(isRecord(version.origin), "origin", '{ kind: "local" }', version.origin);
  checkOrigin(version.origin);

  require(isRecord(manifest), "manifest", "an object", manifest);
  require(manifest.id === id, "manifest.id", quote(id), manifest.id);
  require(manifest.version === number, "manifest.version", quote(number), manifest.version);
  checkManifest(manifest, id, require);
  checkParts(version, require);
  const { card } = releaseOf(version as unknown as AppVersion, "");
  if (JSON.stringify(card).length > MAX_CARD_LENGTH) {
    throw new RegistryError(
      "too_large",
      `The app${source} cannot be stored: its names, categories and interface ids take over ${MAX_CARD_LENGTH} characters.`,
    );
  }
}

type Require = (holds: boolean, field: string, expected: string, value: unknown) => asserts holds;

const isText = (value: unknown) => typeof value === "string";

function checkManifest(manifest: Record<string, unknown>, id: string, require: Require): void {
  const { name, displayName, description, categories, classification } = manifest;
  require(isText(name) && name !== "", "manifest.name", "a non-empty string", name);
  require(isText(displayName) &&
    displayName !== "", "manifest.displayName", "a non-empty string", displayName);
  require(isText(description ?? ""), "manifest.description", "a string", description);
  const listed = categories ?? [];
  require(Array.isArray(listed) &&
    listed.every(isText), "manifest.categories", "an array of strings", categories);
  const claimed = classification ?? {};
  require(isRecord(claimed), "manifest.classification", "an object", classification);
  for (const field of OVERLAY_FIELDS) {
    if (claimed[field] === undefined || claimed[field] === null) continue;
    const expected = expectedClassification(field, claimed[field], id);
    require(expected === undefined, `manifest.classification.${field}`, expected ?? "", claimed[field]);
  }
}

function checkParts({ actions, auth, interfaces = [] }: Record<string, unknown>, require: Require): void {
  require(Array.isArray(auth), "auth", "an array", auth);
  require(Array.isArray(actions), "actions", "an array", actions);
  const keys = new Set<string>();
  for (const action of actions) {
    const key = action?.key;
    require(isText(key) &&
      /^[\w.:-]+$/.test(key), "each action's key", 'made of letters, digits and "-_.:"', key);
    require(!keys.has(key), "each action's key", "used once", key);
    keys.add(key);
  }
  require(Array.isArray(interfaces), "interfaces", "an array", interfaces);
  for (const declared of interfaces) {
    require(isText(declared?.interfaceId), "each interface's interfaceId", "a string", declared?.interfaceId);
  }
}
