// Who may use the standalone server.
import { timingSafeEqual } from "node:crypto";
import { BlockList, isIPv6 } from "node:net";
import { sha256Bytes } from "../core/hash.ts";
import type { ScopeOpts } from "../index.ts";
import type { Principal } from "./types.ts";

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

export function isLoopback(host: string): boolean {
  return host.toLowerCase() === "localhost" || LOOPBACK.check(host, isIPv6(host) ? "ipv6" : "ipv4");
}

/** The token's holder reads and writes. A wrong token is refused even where reading needs none. */
export function tokenAuthenticator(
  token: string | undefined,
  scope: ScopeOpts,
  anyoneMayRead: boolean,
): (request: Request) => Principal | undefined {
  // Digests have one length, so the time that a comparison takes tells nothing of the token's.
  const expected = token === undefined ? undefined : sha256Bytes(token);
  const reader = anyoneMayRead ? scope : undefined;
  const writer = { ...scope, write: true, by: "token" };
  return ({ headers }) => {
    const header = headers.get("authorization");
    if (expected === undefined || header === null) return reader;
    const given = /^Bearer +(\S+)$/i.exec(header)?.[1] ?? "";
    return timingSafeEqual(sha256Bytes(given), expected) ? writer : undefined;
  };
}

/**
 * Tells the requests that a web page may have aimed at a loopback server: under a name of its own that
 * it pointed here (DNS rebinding), or openly from another site.
 */
export function foreignRequestDetector(): (request: Request) => boolean {
  let lastLocalHost: string | undefined;
  return ({ headers }) => {
    const host = headers.get("host") ?? "";
    if (host !== lastLocalHost && !isLoopbackUrl(`http://${host}`)) return true;
    lastLocalHost = host;
    const origin = headers.get("origin");
    return origin === null ? headers.get("sec-fetch-site") === "cross-site" : !isLoopbackUrl(origin);
  };
}

function isLoopbackUrl(text: string): boolean {
  const url = URL.parse(text);
  return url !== null && isLoopback(url.hostname.replace(/^\[|\]$/g, ""));
}
