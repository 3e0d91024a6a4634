import Range from "semver/classes/range.js";
import validRange from "semver/ranges/valid.js";
import { isVersion, pickInRanges } from "../apps/model/semver.ts";
import { ascending } from "../core/compare.ts";
import { quote } from "../core/errors.ts";
import { groupBy } from "../core/group-by.ts";
import { sha256OfJson } from "../core/hash.ts";
import { deepFreeze, isRecord } from "../core/json.ts";
import type { VersionState } from "./history/state.ts";
import { conflict, invalid, notFound, toEntryError } from "./model/errors.ts";
import { kindKey } from "./model/index-keys.ts";
import { byKey, DEPENDENCY_KIND, type Edit, type EntryNode, subjectOf } from "./model/node.ts";
import type { AppCatalog, Declaration, Resolution, ResolvedModule } from "./model/types.ts";

const MAX_RANGE_LENGTH = 1024;

/** The resolution that goes with `edits`: the base's own unless they touch a declaration. */
export async function resolveDependencies(
  base: VersionState,
  edits: readonly Edit[],
  apps: AppCatalog | undefined,
): Promise<Resolution | undefined> {
  const touched = edits.filter(({ before, after }) => isDeclaration(before) || isDeclaration(after));
  const [first] = touched;
  if (!first) return base.resolution;
  if (!apps) {
    if (!base.resolution) return undefined;
    const problem = "app versions are pinned, and this registry has no app registry to resolve them against";
    throw invalid(`Cannot change ${quote(subjectOf(first).entry.id)}: ${problem}`);
  }

  const replaced = new Set(touched.map(({ before }) => before));
  const declarations = [...base.entries.withIndexKey(kindKey(DEPENDENCY_KIND))]
    .filter((node) => !replaced.has(node))
    .concat(touched.map(({ after }) => after).filter(isDeclaration))
    .sort(byKey)
    .map(parseDeclaration);
  if (declarations.length === 0) return undefined;

  const byComponent = groupBy(declarations, ({ component }) => [component]);
  const pins = new Map<unknown, ResolvedModule>(base.resolution?.modules.map((pin) => [pin.name, pin]));
  for (const { before, after } of touched) for (const node of [before, after]) pins.delete(componentOf(node));
  const selections = [...byComponent].sort(([a], [b]) => ascending(a, b));
  const outcomes = await Promise.allSettled(
    selections.map(([name, group]) => pins.get(name) ?? select(apps, name, group)),
  );
  // Of several failures, the same one is reported whichever answer comes first.
  const modules = outcomes.map((outcome) => {
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  });

  const predates = ({ id, component }: Declaration) => componentOf(base.entries.get(id)) === component;
  const chosen = new Set(selections.map(([, group]) => group.find(predates) ?? group[0]));
  const roots = declarations.filter((declaration) => chosen.has(declaration));
  const references = declarations.filter((declaration) => !chosen.has(declaration));
  const content = {
    input_digest: digestOf(roots),
    roots,
    ...(references.length > 0 && { references }),
    modules,
  };
  return deepFreeze({ digest: digestOf(content), ...content });
}

export function isDeclaration(node: EntryNode | undefined): node is EntryNode {
  return node?.entry.kind === DEPENDENCY_KIND;
}

function componentOf(node: EntryNode | undefined): unknown {
  return isDeclaration(node) && isRecord(node.entry.data) ? node.entry.data.component : undefined;
}

function parseDeclaration({ entry: { id, data } }: EntryNode): Declaration {
  const { component, version } = isRecord(data) ? data : ({} as Record<string, unknown>);
  if (typeof component !== "string" || component.trim() === "") {
    throw invalid(`${quote(id)} needs an app id as data.component, not ${quote(component)}`);
  }
  if (typeof version !== "string" || !isRange(version)) {
    const wanted = `a SemVer range for ${quote(component)} as data.version ("*" means any)`;
    throw invalid(`${quote(id)} needs ${wanted}, not ${quote(version)}`);
  }
  return { id, component, version };
}

function isRange(text: string): boolean {
  return text.trim() !== "" && text.length <= MAX_RANGE_LENGTH && validRange(text) !== null;
}

/** The app's latest version if it meets every range, else the highest that does. A stored number is exact. */
async function select(apps: AppCatalog, name: string, group: Declaration[]): Promise<ResolvedModule> {
  // A bare "*" also takes a prerelease.
  const ranges = group.flatMap(({ version }) => (version.trim() === "*" ? [] : new Range(version)));
  const wishes = group.map(({ id, version }) => `${quote(id)} wants ${quote(version)}`).join(", ");
  try {
    const app = await apps.get(name, { fresh: true });
    if (!app) throw notFound(`There is no global app ${quote(name)}, of which ${wishes}`);
    const bare = group.map(({ version }) => version.trim()).filter(isVersion);
    const isSettled =
      bare.every((number) => number === app.latest.version) && pickInRanges(ranges, app.latest, []);
    const stored = isSettled ? [] : await apps.listVersions(name, { fresh: true });
    // As a range, a number would also take its revisions.
    const exact = stored.find(({ version }) => bare.includes(version));
    const picked = exact ? pickInRanges(ranges, exact, []) : pickInRanges(ranges, app.latest, stored);
    if (!picked) throw conflict(`No version of ${quote(name)} fits: ${wishes}`);
    const { version, digest, codeDigest } = picked;
    return { name, version, digest, ...(codeDigest && { codeDigest }) };
  } catch (error) {
    throw toEntryError(error, `Cannot resolve ${quote(name)}, of which ${wishes}`);
  }
}

function digestOf(value: unknown): string {
  return `sha256:${sha256OfJson(value)}`;
}
