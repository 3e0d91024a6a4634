import type { Context } from "hono";
import type { LifecycleOverlay, OwnerScope, Registry, ScopeOpts, StoreStats } from "../index.ts";
import type { Search } from "../search/index.ts";

/** Who a request comes from. With neither `caller` nor `unscoped`, it concerns global apps only. */
export interface Principal extends ScopeOpts {
  /** Only `true` allows writes, plans and previews, and shows releases and the history. */
  write?: boolean;
  /** The name that the history gives for this principal's writes. */
  by?: string;
}

export interface ApiOptions {
  registry: Registry;
  /** The only source of a request's scope. `undefined` answers 401. */
  authenticate(request: Request): Principal | undefined | Promise<Principal | undefined>;
  /** Answers `GET /search`. Default: one with default options, which builds nothing until it is asked. */
  search?: Search;
  /** The registry's store, to have its figures in `metrics()`. */
  store?: { stats(): StoreStats };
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
  /** Gets each request to a write route once it is answered, also one that failed or was refused. */
  onWrite?(write: WriteRecord): unknown;
}

/** What a write route says of its success, for `onWrite`. */
export interface Written {
  id?: string;
  version?: string;
  source?: string;
  overlay?: LifecycleOverlay;
  withdrawn?: boolean;
  /** The entries of a pack that failed. */
  failed?: number;
  /** The release that was made. */
  release?: number;
}

/** It never holds a header, a query string or a body that was refused. */
export interface WriteRecord extends Written {
  /** Such as "DELETE /apps/:id". */
  route: string;
  status: number;
  /** The error's code. */
  code?: string;
  durationMs: number;
  caller?: OwnerScope;
  by?: string;
}

/** The options, checked, with their defaults and with `importRoot` absolute. */
export type ApiSettings = ApiOptions & Required<Pick<ApiOptions, "maxBodyBytes" | "heartbeatMs" | "onError">>;

/** Answers a request that has been authenticated. */
export type Route = (context: Context, scope: ScopeOpts, by?: string) => Response | Promise<Response>;

export type WriteRoute = [method: string, path: string, route: Route];
