// The history and the releases. lua/includes/history-format.lua and app-history.lua state the same for Lua.
import type { Numbered } from "../../apps/catalog/backend.ts";
import { attributionIn } from "../../apps/model/arguments.ts";
import { classification, OVERLAY_FIELDS } from "../../apps/model/lifecycle.ts";
import { isoTime } from "../../apps/model/row.ts";
import type {
  Attribution,
  HistoryItem,
  HistoryType,
  LifecycleOverlay,
  ReleaseRecord,
} from "../../apps/types.ts";
import { deepFreeze } from "../../core/json.ts";
import { Damage } from "../errors.ts";
import { decompress } from "./codec.ts";

export const NUMBER_DIGITS = 16;

export function changeList(scope: string | undefined, id: string | undefined): string {
  if (id !== undefined) return `a${id}`;
  return scope === undefined ? "c" : `o${scope}`;
}

export function releaseList(scope: string | undefined): string {
  return scope === undefined ? "r" : `s${scope}`;
}

export function encodeAttribution(author: Attribution): string {
  return JSON.stringify(attributionIn(author));
}

export function encodeOverlay(overlay: LifecycleOverlay): string {
  return OVERLAY_FIELDS.map((field) => overlay[field] ?? "").join(" ");
}

/** `undefined` if it is damaged. */
export function decodeHistoryItem(number: number, member: Buffer): Numbered<HistoryItem> | undefined {
  const [type, id, scope = "", from, to, release, overlay, attribution = ""] = member
    .toString("utf8", NUMBER_DIGITS + 3)
    .split("\n");
  try {
    const value = {
      at: isoTime(number),
      type: type as HistoryType,
      ...(id && { id }),
      ...(from && { from }),
      ...(to && { to }),
      ...(overlay && { overlay: classification(...overlay.split(" ")) }),
      ...(release && { release: Number(release) }),
      ...attributionIn(JSON.parse(attribution)),
    };
    return { number, scope, value: Object.freeze(value) };
  } catch {
    return undefined;
  }
}

/** A line of its time, one of its scope key, and the compressed record. `undefined` if it is damaged. */
export async function decodeRelease(number: number, stored: Buffer) {
  const end = stored.indexOf("\n", stored.indexOf("\n") + 1);
  const [atUs, scope = ""] = stored.toString("utf8", 0, end).split("\n");
  try {
    const record = deepFreeze(await decompress<ReleaseRecord>(stored.subarray(end + 1), "a release"));
    return /^\d{1,16}$/.test(atUs ?? "")
      ? { number, scope, value: { atUs: Number(atUs), record } }
      : undefined;
  } catch (error) {
    if (error instanceof Damage) return undefined;
    throw error;
  }
}

/** A release's two members of "history", one character a byte. `field` is its id as "releases" has it. */
export function releaseMembers(field: string, scope: string): string[] {
  return [undefined, scope].map((each) => Buffer.from(`${releaseList(each)}\0${field}`).toString("latin1"));
}
