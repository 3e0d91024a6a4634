import type { VersionContent } from "../types.ts";
import { asStored, copyIcons } from "./icons.ts";
import { checkSizes, checkVersion, copyAppData, copyCode } from "./validate.ts";

/** Checked, frozen, and out of the caller's reach. */
export function copyContent(given: Partial<Record<keyof VersionContent, unknown>>): VersionContent {
  const version = copyAppData("The app", given.version);
  checkVersion(version);
  checkSizes(version);
  const icons = given.icons === undefined ? undefined : copyIcons(given.icons);
  return {
    version: Object.freeze(asStored(version, icons)),
    code: given.code === undefined ? undefined : copyCode(given.code),
    icons,
  };
}
