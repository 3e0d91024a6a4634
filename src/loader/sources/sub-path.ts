import { posix } from "node:path";
import { invalidQuery, quote } from "../../core/errors.ts";
import { findInside, SourceProblem } from "../files.ts";
import type { SourceFolder } from "../types.ts";
import { formatRef, type SourceRef } from "./ref.ts";

/** Goes down a relative path from a ref's folder. The sub-path comes out in its one canonical spelling, and "#." stays. */
export function descend<Ref extends SourceRef>(ref: Ref, path: string): Ref {
  const written = path.replaceAll("\\", "/");
  const normal = posix.normalize(written);
  if (posix.isAbsolute(written) || normal.split("/")[0] === "..") {
    throw invalidQuery(`The path ${quote(path)} leaves the source ${quote(formatRef(ref))}`);
  }
  const subPath = posix.join(ref.subPath, normal).replace(/\/$/, "");
  return { ...ref, subPath: subPath === "." && ref.subPath !== "." ? "" : subPath };
}

/** Finds a ref's folder, at `path` from the folder `from` in `root`. Neither of those holds a link. */
export function openFolder(ref: SourceRef, root: string, from = root, path = ref.subPath): SourceFolder {
  return namingSource(ref, () => {
    const found = findInside(root, from, path);
    if (!found?.stats.isDirectory()) throw new SourceProblem(`it has no folder ${quote(ref.subPath)}`);
    return { ref: formatRef(ref), root, dir: found.path };
  });
}

export function namingSource<T>(ref: SourceRef, open: () => T): T {
  try {
    return open();
  } catch (error) {
    if (!(error instanceof SourceProblem)) throw error;
    throw error.as("source_error", `The source ${quote(formatRef(ref))} cannot be opened`);
  }
}
