import { holdsPack, readPack } from "../../loader/pack.ts";
import { PREVIEW_OPTS, parseOpts } from "../model/arguments.ts";
import { VISIBILITIES } from "../model/lifecycle.ts";
import { summaryFieldsOf } from "../model/row.ts";
import type { Preview, PreviewedApp, PreviewOpts } from "../types.ts";
import type { Imported } from "./importer.ts";
import { forEachEntry } from "./pack.ts";
import { contentOf, type Parts } from "./register.ts";

export async function preview(parts: Parts, ref: string, given?: PreviewOpts): Promise<Preview> {
  const opts = parseOpts(PREVIEW_OPTS, given);

  async function describe(imported: Imported): Promise<PreviewedApp> {
    const { version } = contentOf(parts, imported, opts);
    const { displayName, description } = summaryFieldsOf(version);
    const { items } = await parts.store.listSummaries(
      { ids: [version.id], visibility: VISIBILITIES },
      { caller: opts.owner, fresh: true },
    );
    const app = {
      id: version.id,
      version: version.version,
      displayName,
      description,
      alreadyRegistered: items.length > 0,
    };
    return imported.warnings?.length ? { ...app, warnings: imported.warnings } : app;
  }

  return parts.importer.withSource(ref, opts, async (source) => {
    if (!holdsPack(source)) return { app: await describe(await parts.importer.importFolder(source, opts)) };
    const pack = await readPack(source);
    return { pack, entries: await forEachEntry(parts, source, pack, opts, describe) };
  });
}
