import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createRegistry } from "../../src/index.ts";
import { ping, temporaryFolder, writeApp } from "../apps/support/folders.ts";

export const idOf = (name) => `com.example.${name}`;

/** A pack in a new folder. Each app is the arguments of `writeApp`, with `entry` for its entry and `broken` for no code. */
export function writePack(apps, name = "shop") {
  const dir = temporaryFolder();
  const entries = Object.entries(apps).map(([folder, { entry, broken, ...app }]) => {
    writeApp(
      { id: idOf(folder), appearance: { icon: { url: "https://example.com/icon.png" } }, ...app },
      join(dir, folder),
    );
    if (broken) writeFileSync(join(dir, folder, "index.ts"), "export default {");
    return { path: `./${folder}`, ...entry };
  });
  writeFileSync(
    join(dir, "w6w-pack.json"),
    JSON.stringify({ kind: "pack", manifestVersion: "1", name, apps: entries }),
  );
  return dir;
}

/** Two registries on one store's data: one to write with, and one that reads fresh. */
export async function replicas(open, options = {}) {
  const stores = await open();
  const [registry, other] = stores.map((store) =>
    createRegistry({ store, sources: { ownersMayUseLocal: true }, ...options }),
  );
  return {
    stores,
    registry,
    other,
    replyOf: async (name, opts = {}) => ping(await other.load(idOf(name), { fresh: true, ...opts })),
    listed: async (opts = {}) =>
      (await other.listSummaries({}, { fresh: true, ...opts })).items.map(
        ({ id, version }) => `${id.split(".")[2]} ${version}`,
      ),
    versionsOf: async (name) =>
      (await other.listVersionSummaries(idOf(name), { fresh: true })).map(
        ({ version, withdrawn }) => version + (withdrawn ? " withdrawn" : ""),
      ),
  };
}

export const brief = ({ changes }) =>
  changes.map(({ id, type, from = "", to = "" }) => `${type} ${id.split(".")[2]} ${from}>${to}`);
