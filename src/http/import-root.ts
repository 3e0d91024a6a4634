import { join, relative, resolve } from "node:path";
import { isInside } from "../core/paths.ts";
import { formatRef, isLocalRef, parseRef } from "../loader/sources/ref.ts";
import { HttpError } from "./errors.ts";

/** Respells a local source as a sub-path of `root`, which the loader lets no path, link or import leave. */
export function confine(source: string, root: string | false | undefined): string {
  if (root === undefined || !isLocalRef(source)) return source;
  if (root === false) {
    throw new HttpError(
      "forbidden",
      "This server imports nothing from its own disk. Use a github:, gitlab: or bitbucket: source.",
    );
  }
  const ref = parseRef(source);
  if (ref.scheme !== "file") return source;
  const folder = join(resolve(root, ref.path), ref.subPath);
  if (!isInside(root, folder)) {
    throw new HttpError("forbidden", "That folder is outside the one that this server imports from.");
  }
  return formatRef({ ...ref, path: root, subPath: relative(root, folder) || "." });
}
