import { ascending } from "../../../core/compare.ts";
import { messageOf, quote, RegistryError } from "../../../core/errors.ts";
import { parse } from "../../../core/parse.ts";
import type { AppIcons } from "../../../loader/types.ts";
import { EXPORT_OPTS, parseOpts } from "../../model/arguments.ts";
import { DamagedApp } from "../../model/errors.ts";
import { asStored, SHADES } from "../../model/icons.ts";
import { hides } from "../../model/policy.ts";
import { ownerKey } from "../../model/scope.ts";
import { copyContent } from "../../model/version-content.ts";
import type { DataStore, ExportOpts, ExportResult, VersionContent, VersionRef } from "../../types.ts";
import type { Parts } from "../register.ts";
import { CURRENT, readEach } from "./drafting.ts";
import { type ExportLine, FILE, writeExport } from "./export-file.ts";

const MAX_ROUNDS = 20;

/**
 * Content never changes, so the apps' standings at one moment decide the file. If a version of that moment is
 * removed before it is read, a later moment is taken, and only the content that is new by then is added.
 */
export async function exportFile({ store }: Parts, file: string, given?: ExportOpts): Promise<ExportResult> {
  parse(FILE, file, "The file");
  const { caller, unscoped, policy, signal } = parseOpts(EXPORT_OPTS, given);
  const result = { apps: 0, versions: 0 };

  async function* lines(): AsyncGenerator<ExportLine> {
    const lineOf = new Map<string, number>();
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const apps = (await store.readStandings({ scope: { caller, unscoped } }))
        .filter(({ id, owner }) => !hides(policy, ownerKey(owner), id))
        .sort((a, b) => ascending(a.id, b.id));
      const refs = apps.flatMap(({ versions }) => versions.toReversed());
      const lacking = refs.filter(({ writeId }) => !lineOf.has(writeId));
      const read = async (ref: VersionRef) => ({ ref, content: await readContent(store, ref) });
      for await (const { ref, content } of readEach(lacking, read)) {
        if (!content) continue;
        checkImportable(content);
        lineOf.set(ref.writeId, lineOf.size);
        yield { content };
      }
      if (!lacking.every(({ writeId }) => lineOf.has(writeId))) continue;

      for (const { stamp: _stamp, versions, ...app } of apps) {
        const withdrawn = versions.filter((ref) => ref.withdrawn).map((ref) => ref.version);
        yield {
          app: {
            ...app,
            withdrawn,
            versions: versions.map(({ writeId }) => lineOf.get(writeId) as number).reverse(),
          },
        };
      }
      Object.assign(result, { apps: apps.length, versions: refs.length });
      return;
    }
    throw new RegistryError(
      "unavailable",
      "Versions kept being removed while they were exported. Try again.",
    );
  }

  await writeExport(file, lines(), signal);
  return result;
}

/** `undefined` once the version has been removed. */
async function readContent(store: Required<DataStore>, ref: VersionRef): Promise<VersionContent | undefined> {
  const stored = await store.getCode(ref);
  if (!stored?.version.iconDigests) return stored;
  const { iconDigests } = stored.version;
  const icons: AppIcons = {};
  for (const shade of SHADES) {
    if (iconDigests[shade])
      icons[shade] = await store.getIcon(ref.id, {
        ...CURRENT,
        version: ref.version,
        dark: shade === "dark",
      });
  }
  // Icons are read by number, which may hold another version by now.
  const read = asStored(stored.version, icons).iconDigests;
  return SHADES.every((shade) => read?.[shade] === iconDigests[shade]) ? { ...stored, icons } : undefined;
}

/** A backup that cannot be restored must not pass for one. */
function checkImportable(content: VersionContent): void {
  const { id, version, codeDigest } = content.version;
  if (codeDigest && !content.code) throw new DamagedApp(id, version);
  try {
    copyContent(content);
  } catch (error) {
    throw new RegistryError(
      "too_large",
      `${quote(id)} ${version} is past today's limits, so no import would take it. Remove that version first. ${messageOf(error)}`,
    );
  }
}
