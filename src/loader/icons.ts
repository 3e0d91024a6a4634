// An app's icons, from the files or `data:` URIs that its manifest names.
import { lstatSync } from "node:fs";
import { extname } from "node:path";
import { quote } from "../core/errors.ts";
import { fieldOf, isRecord } from "../core/json.ts";
import { findInApp, readBytes, resolveName, SourceProblem } from "./files.ts";
import { MAX_ICON_BYTES } from "./limits.ts";
import type { AppFolder, AppIcons, AppManifest, Icon } from "./types.ts";

const MEDIA_TYPES: Record<string, string> = {
  ".svg": "image/svg+xml",
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".webp": "image/webp",
  ".gif": "image/gif",
  ".ico": "image/x-icon",
};
const ICON_PATHS = { light: ["appearance", "icon"], dark: ["appearance", "darkMode", "icon"] };

/** `folder` holds no links. Without one, as under a host's loader that has none, only `data:` URIs are read. */
export async function readIcons(manifest: AppManifest, folder: AppFolder | undefined) {
  const icons: AppIcons = {};
  const warnings: string[] = [];
  for (const shade of ["light", "dark"] as const) {
    for (const [field, ref] of refsOf(ICON_PATHS[shade].reduce(fieldOf, manifest))) {
      try {
        const icon = await readIcon(ref, folder);
        if (icon) icons[shade] ??= icon;
      } catch (error) {
        if (!(error instanceof SourceProblem)) throw error;
        warnings.push(`${ICON_PATHS[shade].join(".")}${field} is left out: ${error.message}`);
      }
    }
  }
  return { icons, warnings };
}

/** Best first. Of the sizes only the widest counts, which bounds what one app has the host read. */
function refsOf(image: unknown): [field: string, ref: unknown][] {
  if (!isRecord(image)) return [];
  const widthOf = (size: string) => Number.parseInt(size, 10) || 0;
  const [widest = ""] = Object.keys(isRecord(image.sizes) ? image.sizes : {}).sort(
    (a, b) => widthOf(b) - widthOf(a),
  );
  const refs = {
    ".svg": image.svg,
    ".url": image.url,
    [`.sizes[${quote(widest)}]`]: fieldOf(image.sizes, widest),
  };
  return Object.entries(refs).filter(([, ref]) => ref !== undefined && ref !== null);
}

async function readIcon(ref: unknown, folder: AppFolder | undefined): Promise<Icon | undefined> {
  if (typeof ref !== "string") throw new SourceProblem(`it must be a path, but is ${quote(ref)}`);
  if (/^data:/i.test(ref)) return decodeIcon(ref);
  if (!folder || /^https?:/i.test(ref)) return undefined;
  const file = findInApp(folder, folder.dir, ref);
  if (!file?.stats.isFile()) throw new SourceProblem(`there is no file ${quote(ref)}`);
  if (lstatSync(resolveName(folder.dir, ref)).isSymbolicLink()) {
    throw new SourceProblem(`${quote(ref)} is a link`);
  }
  const type = checkIcon(quote(ref), MEDIA_TYPES[extname(ref).toLowerCase()], file.stats.size);
  return { type, bytes: new Uint8Array(readBytes(file.path, ref)) };
}

async function decodeIcon(uri: string): Promise<Icon> {
  // For a `data:` URI this is the platform's decoder, and makes no request.
  const response = await fetch(uri).catch(() => {
    throw new SourceProblem("its data: URI cannot be decoded");
  });
  const bytes = new Uint8Array(await response.arrayBuffer());
  const type = response.headers.get("content-type")?.split(";")[0];
  return { type: checkIcon("its data: URI", type, bytes.length), bytes };
}

function checkIcon(what: string, type: string | undefined, size: number): string {
  if (!type || !Object.values(MEDIA_TYPES).includes(type)) {
    throw new SourceProblem(`${what} is none of ${Object.keys(MEDIA_TYPES).join(", ")}`);
  }
  if (size === 0) throw new SourceProblem(`${what} is empty`);
  if (size > MAX_ICON_BYTES) throw new SourceProblem(`${what} is larger than ${MAX_ICON_BYTES / 1024} KiB`);
  return type;
}
