import { once } from "node:events";
import { statSync } from "node:fs";
import { quote } from "../../core/errors.ts";
import { isLoopback } from "../../http/access.ts";
import type { WriteRecord } from "../../http/index.ts";
import { startServer } from "../../http/server.ts";
import { createRegistry, MemoryDataStore } from "../../index.ts";
import { type CacheOptions, RedisDataStore } from "../../redis/index.ts";
import { createSearch } from "../../search/index.ts";
import { scopeOf, storeOptions, using } from "../connect.ts";
import { describeError, usageError } from "../failure.ts";
import type { CommonOptions } from "../options.ts";
import { note, report } from "../output.ts";
import { removeDownloadsOnExit, stopSignal } from "../signals.ts";

interface ServeOptions extends CommonOptions {
  host: string;
  port: number;
  token?: string;
  memory?: boolean;
  importRoot?: string;
  maxStalenessMs?: number;
  staleIfErrorMs?: number;
  cacheMaxBytes?: number;
  reservedPrefixes?: string[];
}

export async function serve(given: ServeOptions): Promise<void> {
  // A secret read from a file often ends in a line break.
  const options = { ...given, token: (given.token ?? process.env.HOTSHELF_TOKEN)?.trim() || undefined };
  checkOptions(options);
  if (options.memory) return serveUntilStopped(new MemoryDataStore(), options);
  const { onError } = logOf(options);
  const { maxStalenessMs, staleIfErrorMs, cacheMaxBytes: maxBytes } = options;
  const connect = (cache: CacheOptions | false) =>
    RedisDataStore.connect({ ...storeOptions(options), cache, onError });
  await using(connect({ maxStalenessMs, staleIfErrorMs, maxBytes }), (store) =>
    using(connect(false), (uncached) => serveUntilStopped(store, options, uncached)),
  );
}

function checkOptions({ host, token, memory, redis, importRoot }: ServeOptions): void {
  if (memory && redis) throw usageError("Give either --memory or --redis, not both.");
  if (token === undefined && !isLoopback(host)) {
    throw usageError(`${quote(host)} is not a loopback address, so it needs a token. Set HOTSHELF_TOKEN.`);
  }
  if (token !== undefined && /[^\x21-\x7e]/.test(token)) {
    throw usageError("The token must be ASCII with no spaces, to fit in an Authorization header.");
  }
  if (importRoot !== undefined && !statSync(importRoot, { throwIfNoEntry: false })?.isDirectory()) {
    throw usageError(`--import-root names ${quote(importRoot)}, which is not a folder.`);
  }
}

/** Lines of JSON on stderr. A client may put the token where an id belongs. */
function logOf({ token }: ServeOptions) {
  const masked = (_key: string, value: unknown) =>
    token !== undefined && typeof value === "string" ? value.replaceAll(token, "…") : value;
  const log = (event: string, fields: object) =>
    note(JSON.stringify({ time: new Date(), event, ...fields }, masked));
  return {
    onError: (error: unknown) => log("fault", { error: describeError(error) }),
    onWrite: (write: WriteRecord) => log("write", { ...write, durationMs: Math.round(write.durationMs) }),
  };
}

async function serveUntilStopped(
  store: MemoryDataStore | RedisDataStore,
  options: ServeOptions,
  uncached = store,
): Promise<void> {
  const { host, port, token, importRoot, reservedPrefixes } = options;
  const stopped = once(stopSignal(), "abort");
  removeDownloadsOnExit();
  // Here it is a client that names the source, so a tenant gets no more of the disk than `importRoot`.
  const sources = { ownersMayUseLocal: importRoot !== undefined };
  const registry = createRegistry({ store, sources, reservedPrefixes });
  const search = createSearch({ registry, indexFrom: createRegistry({ store: uncached }) });
  const server = await startServer({
    registry,
    search,
    store,
    scope: scopeOf(options),
    host,
    port,
    token,
    importRoot,
    ...logOf(options),
  });
  await report(options, { url: server.url }, () => [`Listening on ${server.url}`]);
  if (token === undefined) note("Read-only. Set HOTSHELF_TOKEN to allow writes.");
  await stopped;
  await server.close();
  await search.close();
}
