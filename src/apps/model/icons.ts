import { refuseAs } from "../../core/errors.ts";
import { sha256 } from "../../core/hash.ts";
import { parse } from "../../core/parse.ts";
import * as is from "../../core/schema.ts";
import type { AppIcons, Icon } from "../../loader/types.ts";
import type { AppVersion } from "../types.ts";

const MAX_ICON_BYTES = 256 * 1024;

/** The type goes into a header and a `data:` URI as it is. */
const ICON = is.optional(
  is.fields({
    type: is.such(is.text, "the media type of an image", (type) => /^image\/[a-z\d.+-]{1,60}$/.test(type)),
    bytes: is.matching<Uint8Array>(
      `a Uint8Array of up to ${MAX_ICON_BYTES} bytes`,
      (bytes) => bytes instanceof Uint8Array && bytes.length <= MAX_ICON_BYTES,
    ),
  }),
);
const ICONS = is.fields({ light: ICON, dark: ICON });

export const SHADES = ["light", "dark"] as const;

/** What an icon's digest is taken of. Part of the storage format. */
export function iconRecordOf({ type, bytes }: Icon): Buffer {
  return Buffer.concat([Buffer.from(`${type}\n`), bytes]);
}

/** Bytes cannot be frozen, so no two holders share them. */
export function copyIcon({ type, bytes }: Icon): Icon {
  return { type, bytes: Buffer.from(new Uint8Array(bytes).buffer) };
}

export function copyIcons(given: unknown): AppIcons {
  const { light, dark } = parse(ICONS, given, "icons", refuseAs("invalid_app"));
  return { light: light && copyIcon(light), dark: dark && copyIcon(dark) };
}

/** As it is stored: it names exactly these icons, and does not say what only a list of versions can. */
export function asStored(given: AppVersion, icons: AppIcons = {}): AppVersion {
  const { iconDigests: _named, withdrawn: _listed, ...version } = given;
  const digests = SHADES.flatMap((shade) =>
    icons[shade] ? [[shade, sha256(iconRecordOf(icons[shade]))]] : [],
  );
  return digests.length === 0
    ? version
    : { ...version, iconDigests: Object.freeze(Object.fromEntries(digests)) };
}
