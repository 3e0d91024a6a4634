import { once } from "node:events";
import { statSync } from "node:fs";
import { quote } from "../../core/errors.ts";
import { isLoopback } from "../../http/access.ts";
import { startServer } from "../../http/server.ts";
import { createRegistry, MemoryDataStore } from "../../index.ts";
import { RedisDataStore } from "../../redis/index.ts";
import { createSearch } from "../../search/index.ts";
import { scopeOf, storeOptions, using } from "../connect.ts";
import { printError, usageError } from "../failure.ts";
import type { CommonOptions } from "../options.ts";
import { note, report } from "../output.ts";
import { removeDownloadsOnExit, stopSignal } from "../signals.ts";

interface ServeOptions extends CommonOptions {
  host: string;
  port: number;
  token?: string;
  memory?: boolean;
  importRoot?: string;
}

export async function serve(given: ServeOptions): Promise<void> {
  // A secret read from a file often ends in a line break.
  const options = { ...given, token: (given.token ?? process.env.HOTSHELF_TOKEN)?.trim() || undefined };
  checkOptions(options);
  if (options.memory) return serveUntilStopped(new MemoryDataStore(), options);
  const onError = (error: unknown) => printError(error, options.json);
  const connect = (cache: boolean) => RedisDataStore.connect({ ...storeOptions(options), cache, onError });
  await using(connect(true), (store) =>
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

async function serveUntilStopped(
  store: MemoryDataStore | RedisDataStore,
  options: ServeOptions,
  uncached = store,
): Promise<void> {
  const { host, port, token, importRoot } = options;
  const stopped = once(stopSignal(), "abort");
  removeDownloadsOnExit();
  // Here it is a client that names the source, so a tenant gets no more of the disk than `importRoot`.
  const registry = createRegistry({ store, sources: { ownersMayUseLocal: importRoot !== undefined } });
  const search = createSearch({ registry, indexFrom: createRegistry({ store: uncached }) });
  const server = await startServer({
    registry,
    search,
    stats: () => store.stats(),
    scope: scopeOf(options),
    host,
    port,
    token,
    importRoot,
    onError: (error) => printError(error, options.json),
  });
  await report(options, { url: server.url }, () => [`Listening on ${server.url}`]);
  if (token === undefined) note("Read-only. Set HOTSHELF_TOKEN to allow writes.");
  await stopped;
  await server.close();
  await search.close();
}
