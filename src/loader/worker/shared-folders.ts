// `w6w.build.include`: folders beside an app's own that it shares with its neighbours.
import { dirname, isAbsolute, resolve } from "node:path";
import { quote } from "../../core/errors.ts";
import { isInside } from "../../core/paths.ts";
import { find, relativeName } from "../files.ts";
import { addFindings, type Findings } from "../findings.ts";
import type { AppFolder } from "../types.ts";

const MAX_SHARED_FOLDERS = 64;

/** Those that keep w6w's rules, as absolute paths. `folder` holds no links. */
export function sharedFolders(include: unknown, folder: AppFolder, { errors }: Findings): string[] {
  if (
    !Array.isArray(include) ||
    include.length > MAX_SHARED_FOLDERS ||
    include.some((name) => typeof name !== "string")
  ) {
    addFindings(errors, [`w6w.build.include must be an array of up to ${MAX_SHARED_FOLDERS} paths`]);
    return [];
  }
  const shared: string[] = [];
  for (const name of include) {
    const problem = problemOf(name, folder, shared);
    if (problem) addFindings(errors, [`${quote(name)} in w6w.build.include ${problem}`]);
    else shared.push(resolve(folder.dir, name));
  }
  return shared;
}

/** The disk is asked last, so a name cannot probe for folders that the app may not have. */
function problemOf(name: string, { root, dir, mayIncludeSiblings }: AppFolder, earlier: string[]) {
  const parent = dirname(dir);
  const path = resolve(dir, name);
  if (
    isAbsolute(name) ||
    /[\\\0]/.test(name) ||
    path === parent ||
    !isInside(parent, path) ||
    isInside(dir, path)
  ) {
    return 'must lie beside the app\'s folder, as "../shared" does';
  }
  if (!mayIncludeSiblings && !isInside(root, path)) return "leaves the source";
  if (relativeName(parent, path).split("/").includes("tests")) return "is test code";
  if (earlier.some((other) => isInside(other, path) || isInside(path, other)))
    return "overlaps another entry";
  const found = find(path, name);
  if (!found?.stats.isDirectory()) return "is not a folder";
  return found.path === path ? undefined : "goes through a link";
}
