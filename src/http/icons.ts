import { DamagedApp } from "../apps/model/errors.ts";
import { iconRecordOf, SHADES } from "../apps/model/icons.ts";
import { sha256 } from "../core/hash.ts";
import { fieldOf } from "../core/json.ts";
import type { AppVersion, Icon, ReadOpts, Registry } from "../index.ts";

type Shade = (typeof SHADES)[number];
export type IconUrls = Partial<Record<Shade, string>>;

/** The icon of this very version: by now its number may be free, or hold something else. */
export async function iconOf(
  registry: Registry,
  { id, version, iconDigests }: AppVersion,
  shade: Shade,
  opts: ReadOpts,
): Promise<Icon | undefined> {
  const digest = iconDigests?.[shade];
  if (digest === undefined) return undefined;
  const icon = await registry.getIcon(id, { ...opts, version, dark: shade === "dark" });
  return icon && sha256(iconRecordOf(icon)) === digest ? icon : undefined;
}

/** For a page, which a damaged icon must not fail. The store reports the damage. */
export async function inlineIcons(registry: Registry, version: AppVersion, opts: ReadOpts) {
  const { appearance } = version.manifest;
  const icons: IconUrls = {
    light: declaredUrl(appearance),
    dark: declaredUrl(fieldOf(appearance, "darkMode")),
  };
  let isDamaged = false;
  for (const shade of SHADES) {
    try {
      const icon = await iconOf(registry, version, shade, opts);
      if (icon) icons[shade] = `data:${icon.type};base64,${Buffer.from(icon.bytes).toString("base64")}`;
    } catch (error) {
      if (!(error instanceof DamagedApp)) throw error;
      isDamaged = true;
    }
  }
  return { icons, isDamaged };
}

/** A path inside the app's source means nothing to a client, and other schemes could run in its page. */
function declaredUrl(appearance: unknown): string | undefined {
  const icon = fieldOf(appearance, "icon");
  return [fieldOf(icon, "svg"), fieldOf(icon, "url")].find(
    (url): url is string => typeof url === "string" && /^(data:image\/|https?:\/\/)/i.test(url),
  );
}
