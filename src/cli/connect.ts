import { userInfo } from "node:os";
import { quote } from "../core/errors.ts";
import {
  type Attribution,
  createRegistry,
  type RegisteredApp,
  type Registry,
  RegistryError,
  type ScopeOpts,
  type WriteOpts,
} from "../index.ts";
import { RedisDataStore, RedisEntryStore, type RedisStoreOptions } from "../redis/index.ts";
import { printOnce } from "./failure.ts";
import type { CommonOptions } from "./options.ts";

export function storeOptions({
  redis,
  namespace,
  minReplicas,
  timeoutMs,
  json,
}: CommonOptions): RedisStoreOptions {
  const url = redis ?? (process.env.REDIS_URL || undefined);
  const onError = (error: Error) => printOnce(error, json);
  // A command that runs once would spend longer on building a mirror than on its work.
  return { url, namespace, minReplicas, timeoutMs, cache: false, onError };
}

export function scopeOf({ tenant = "", subject = "", unscoped }: CommonOptions): ScopeOpts {
  return { caller: { tenant, subject }, unscoped };
}

export function attributionOf({ by = loginName(), note }: CommonOptions): Attribution {
  return { by, note };
}

function loginName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no account.
    return undefined;
  }
}

export function writeOptsOf(options: CommonOptions): WriteOpts {
  return { ...scopeOf(options), ...attributionOf(options) };
}

export async function using<Store extends { close(): Promise<void> }, Result>(
  connecting: Promise<Store>,
  use: (store: Store) => Promise<Result>,
): Promise<Result> {
  const store = await connecting;
  try {
    return await use(store);
  } finally {
    await store.close();
  }
}

/** For the commands that concern a whole namespace: the apps first, and then the entries. */
export async function withBothStores<Result>(
  options: RedisStoreOptions,
  use: (store: RedisDataStore | RedisEntryStore, registry: "apps" | "entries") => Promise<Result>,
): Promise<{ apps: Result; entries: Result }> {
  const apps = await using(RedisDataStore.connect(options), (store) => use(store, "apps"));
  return { apps, entries: await using(RedisEntryStore.connect(options), (store) => use(store, "entries")) };
}

export function withRegistry<Result>(
  options: CommonOptions,
  use: (registry: Registry, scope: ScopeOpts, store: RedisDataStore) => Promise<Result>,
): Promise<Result> {
  // The operator names the source, so it may use the disk and the tokens whoever is to own the app.
  const sources = { ownersMayUseLocal: true, ownersMayUseTokens: true };
  return using(RedisDataStore.connect(storeOptions(options)), (store) =>
    use(createRegistry({ store, sources }), scopeOf(options), store),
  );
}

export async function requireApp(registry: Registry, id: string, scope: ScopeOpts): Promise<RegisteredApp> {
  const app = await registry.get(id, scope);
  if (app) return app;
  const remedy = scope.unscoped ? "" : " An app of a tenant needs --tenant or --unscoped.";
  throw new RegistryError("unknown_app", `No app ${quote(id)} is registered in this scope.${remedy}`);
}
