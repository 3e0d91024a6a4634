import { fieldOf } from "../core/json.ts";
import { healthCredential } from "./format/w6w-types.ts";
import type { AppDescription, HealthCheck } from "./types.ts";

const OAUTH_URL_FIELDS = ["authorizationUrl", "tokenUrl", "refreshUrl", "revokeUrl"];

/** The hosts that an app may call: those it declares, then those of its OAuth endpoints. */
export function appAllowlist({ manifest, auth }: AppDescription): readonly string[] {
  const oauthUrls = auth.flatMap(({ oauth2 }) => OAUTH_URL_FIELDS.map((name) => fieldOf(oauth2, name)));
  return distinct([...declaredHosts(manifest.network), ...oauthUrls.flatMap(hostOf)]);
}

/** A check that carries the credential gets no host beyond the app's, so it cannot send it elsewhere. */
export function checkAllowlist(check: HealthCheck, appHosts: readonly string[]): readonly string[] {
  if (healthCredential(check) === "signed") return appHosts;
  return distinct([...appHosts, ...declaredHosts(check.network), ...hostOf(fieldOf(check.feed, "url"))]);
}

export function declaredHosts(network: unknown): string[] {
  const hosts = fieldOf(network, "allow");
  return Array.isArray(hosts) ? hosts.filter((host) => typeof host === "string") : [];
}

function hostOf(url: unknown): string[] {
  const host = typeof url === "string" && URL.parse(url)?.hostname;
  return host ? [host] : [];
}

function distinct(hosts: string[]): readonly string[] {
  return Object.freeze([...new Set(hosts)]);
}
