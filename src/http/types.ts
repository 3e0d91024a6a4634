import type { Context } from "hono";
import type { Registry, ScopeOpts } from "../index.ts";
import type { Search } from "../search/index.ts";

/** Who a request comes from. With neither `caller` nor `unscoped`, it concerns global apps only. */
export interface Principal extends ScopeOpts {
  /** Only `true` allows writes. */
  write?: boolean;
}

export interface ApiOptions {
  registry: Registry;
  /** The only source of a request's scope. `undefined` answers 401. */
  authenticate(request: Request): Principal | undefined | Promise<Principal | undefined>;
  /** Answers `GET /search`. Default: one with default options, which builds nothing until it is asked. */
  search?: Search;
  /**
   * The one folder of the host's disk that an import may name, or `false` for none. By default the
   * registry's own rule holds: a global import may name any folder, and a tenant's or user's none.
   */
  importRoot?: string | false;
  /** Default 1 MiB. */
  maxBodyBytes?: number;
  /** How often an idle event stream gets a comment, so that proxies keep it open. Default 15,000. */
  heartbeatMs?: number;
  /** Ends the event streams, which would otherwise hold up a server's shutdown. */
  signal?: AbortSignal;
  /** Gets each failure whose cause is kept from the client (500 and 503). Default: `console.error`. */
  onError?(error: unknown): void;
}

/** The options, checked, with their defaults and with `importRoot` absolute. */
export type ApiSettings = ApiOptions & Required<Pick<ApiOptions, "maxBodyBytes" | "heartbeatMs" | "onError">>;

/** Answers a request that has been authenticated. */
export type Route = (context: Context, scope: ScopeOpts) => Response | Promise<Response>;
