import { type Dirent, readdirSync } from "node:fs";
import { join } from "node:path";
import { quote } from "../../core/errors.ts";
import { fieldOf, isRecord, withoutNulls } from "../../core/json.ts";
import { readJsonObject, relativeName, SourceProblem, unreadable } from "../files.ts";
import { addFindings, type Findings } from "../findings.ts";
import type { AppFolder, AppManifest } from "../types.ts";
import { sharedFolders } from "./shared-folders.ts";
import { refuseStrayGuards } from "./slips.ts";

type PackageFields = Record<string, unknown>;

const PACKAGE_FILE = "package.json";
const DEPENDENCY_FIELDS = ["dependencies", "devDependencies", "optionalDependencies"];
const NODE_MODULES_DEPTH = 12;
const NO_NPM = "and an app may not depend on npm packages";
const OPTIONAL_FIELDS = [
  "classification",
  "longDescription",
  "screenshots",
  "publisher",
  "documentation",
  "support",
  "privacyPolicy",
  "termsOfService",
  "defaultLocale",
  "localizations",
  "engines",
  "network",
  "capabilities",
  "modelProvider",
  "protocol",
];

/** The keys of `w6w` that say where the app's parts are. */
const LAYOUT_FIELDS = ["entry", "manifest", "build"];

/** An app's manifest, its entry module as `package.json` names it, and the folders that it shares. */
export function readPackage(folder: AppFolder, findings: Findings) {
  const { root, dir } = folder;
  const pkg = readJsonObject(root, dir, PACKAGE_FILE);
  const { w6w } = pkg;
  if (!isRecord(w6w)) throw packageProblem('has no "w6w" object');
  for (const field of DEPENDENCY_FIELDS) {
    if (Object.keys(pkg[field] ?? {}).length > 0) {
      findings.fatal.push(`"${PACKAGE_FILE}" lists "${field}", ${NO_NPM}`);
    }
  }
  addFindings(findings.fatal, nodeModulesIn(dir, dir, NODE_MODULES_DEPTH));

  const entry = w6w.entry ?? pkg.main ?? "./index.ts";
  if (typeof entry !== "string") throw packageProblem('needs a path in "w6w.entry" or "main"');
  const file = w6w.manifest ?? undefined;
  if (file !== undefined && typeof file !== "string") throw packageProblem('needs a path in "w6w.manifest"');
  const manifest =
    file === undefined ? manifestFromPackage(pkg, w6w, findings) : readJsonObject(root, dir, file);
  if (file !== undefined && typeof manifest.id !== "string")
    findings.fatal.push(`${quote(file)} has no "id"`);

  // A manifest that is made from `w6w` has a key, if only with no value, for each field that it takes.
  const taken = [...LAYOUT_FIELDS, ...(file === undefined ? Object.keys(manifest) : [])];
  const unread = Object.keys(withoutNulls(w6w)).filter((key) => !taken.includes(key));
  const home = quote(file ?? "w6w");
  const notGuards = Object.keys(manifest).filter((key) => !OPTIONAL_FIELDS.includes(key));
  refuseStrayGuards(Object.keys(pkg), quote(PACKAGE_FILE), home, findings);
  refuseStrayGuards(notGuards, home, home, findings);
  for (const key of refuseStrayGuards(unread, '"w6w"', home, findings)) {
    addFindings(findings.warnings, [`${quote(key)} in "w6w" is not read`]);
  }

  const sharedDirs = sharedFolders(fieldOf(w6w.build, "include") ?? [], folder, findings);
  return { entry, sharedDirs, manifest: manifest as AppManifest };
}

function packageProblem(problem: string): SourceProblem {
  return new SourceProblem(`"${PACKAGE_FILE}" ${problem}`);
}

function manifestFromPackage(pkg: PackageFields, w6w: PackageFields, { fatal }: Findings): PackageFields {
  const required = (field: string, fallback?: unknown) => {
    const value = w6w[field] ?? fallback;
    if (value === undefined || value === null) fatal.push(`"${PACKAGE_FILE}" has no "w6w.${field}"`);
    return value;
  };
  const manifest = {
    manifestVersion: w6w.manifestVersion ?? "1",
    id: required("id"),
    name: required("name", typeof pkg.name === "string" ? pkg.name.split("/").at(-1) : undefined),
    displayName: required("displayName"),
    version: required("version", pkg.version),
    description: w6w.description ?? pkg.description ?? "",
    categories: required("categories", pkg.categories),
    appearance: required("appearance"),
    author: required("author", typeof pkg.author === "string" ? parseAuthor(pkg.author) : pkg.author),
    license: required("license", pkg.license),
    keywords: w6w.keywords ?? pkg.keywords,
    homepage: w6w.homepage ?? pkg.homepage,
    repository: w6w.repository ?? urlOf(pkg.repository),
    bugs: w6w.bugs ?? urlOf(pkg.bugs),
    ...Object.fromEntries(OPTIONAL_FIELDS.map((field) => [field, w6w[field]])),
  };
  return withoutNulls(manifest);
}

/** npm's `Name <email> (url)`. */
function parseAuthor(text: string): PackageFields {
  const [, name, email, url] = /^([^<(]+)(?:<([^>]+)>\s*)?(?:\(([^)]+)\)\s*)?$/.exec(text) ?? [];
  return name?.trim() ? { name: name.trim(), email, url } : { name: text };
}

function urlOf(link: unknown): unknown {
  return isRecord(link) ? link.url : link;
}

function* nodeModulesIn(appDir: string, dir: string, levels: number): Iterable<string> {
  let entries: Dirent[];
  try {
    entries = readdirSync(dir, { withFileTypes: true });
  } catch (error) {
    throw unreadable(relativeName(appDir, dir), error);
  }
  for (const entry of entries) {
    if (entry.name === "node_modules") {
      yield `it holds ${quote(relativeName(appDir, join(dir, entry.name)))}, ${NO_NPM}`;
    } else if (levels > 1 && entry.isDirectory()) {
      yield* nodeModulesIn(appDir, join(dir, entry.name), levels - 1);
    }
  }
}
