import { isIP } from "node:net";
import type { RedisOptions } from "ioredis";
import { invalidQuery } from "../../core/errors.ts";

const SERVER_FORM = "redis[s]://[user:password@]host[:port][/database]";
const SENTINEL_FORM =
  "redis[s]+sentinel://[user:password@]host[:port],host[:port]/name[/database][?sentinelUsername=…&sentinelPassword=…]";

/** A name has no "@": that would be the rest of a password with a bare "/", and errors show the name. */
const SENTINEL_URL = /^(rediss?)\+sentinel:\/\/([^/?#]*@)?([^/?#@]+)\/([^/?#@]+)(\/\d*)?(?:\?([^#]+))?$/i;

/** The options of an ioredis client. No message repeats the URL, which may hold a password. */
export function parseUrl(text: string): RedisOptions {
  try {
    const options = /^[^:]*sentinel:/i.test(text)
      ? parseSentinelUrl(text.trim())
      : parseServerUrl(text, 6379);
    if (options) return options;
  } catch {}
  throw invalidQuery(
    `The Redis URL must have the form ${SERVER_FORM} or ${SENTINEL_FORM}, with users and passwords percent-encoded`,
  );
}

function parseServerUrl(text: string, defaultPort: number) {
  const url = new URL(text);
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const rest = url.pathname + url.search + url.hash;
  if (!/^rediss?:$/.test(url.protocol) || !/^[^,]+$/.test(host) || !/^\/?\d*$/.test(rest)) return undefined;
  return {
    host,
    port: Number(url.port || defaultPort),
    db: Number(url.pathname.slice(1)),
    username: decodeURIComponent(url.username) || undefined,
    password: decodeURIComponent(url.password) || undefined,
    tls: url.protocol === "rediss:" ? { servername: isIP(host) ? undefined : host } : undefined,
  };
}

/** The login before the hosts is that of Redis. The sentinels get none but their own. */
function parseSentinelUrl(text: string): RedisOptions | undefined {
  const [, scheme, login = "", hosts = "", name = "", database = "", query] = SENTINEL_URL.exec(text) ?? [];
  const servers = hosts
    .split(",")
    .map((host) => parseServerUrl(`${scheme}://${login}${host}${database}`, 26379));
  // URLSearchParams would take a "+" in a password for a space.
  const pairs = query?.split("&").map((pair) => pair.split(/=(.*)/s, 2).map(decodeURIComponent)) ?? [];
  const { sentinelUsername, sentinelPassword, ...unknown } = Object.fromEntries(pairs);
  if (!servers[0] || !servers.every((server) => !!server) || Object.keys(unknown).length > 0)
    return undefined;
  const { db, username, password } = servers[0];
  const tls = servers[0].tls && {};
  return {
    sentinels: servers.map(({ host, port }) => ({ host, port })),
    name: decodeURIComponent(name),
    db,
    username,
    password,
    sentinelUsername,
    sentinelPassword,
    tls,
    sentinelTLS: tls,
    enableTLSForSentinelMode: tls !== undefined,
  };
}
