import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { getPath } from "hono/utils/url";
import type { ScopeOpts } from "../index.ts";
import { foreignRequestDetector, isLoopback, tokenAuthenticator } from "./access.ts";
import { createApi } from "./api.ts";
import { errorReply, HttpError } from "./errors.ts";
import { oneAtATime } from "./pipelining.ts";
import type { ApiOptions } from "./types.ts";

interface ServerOptions
  extends Required<Pick<ApiOptions, "registry" | "store" | "search" | "onError" | "onWrite">> {
  host: string;
  port: number;
  /** The scope of every request. */
  scope: ScopeOpts;
  /** Writes need it. Beyond loopback, so do reads. */
  token?: string;
  /** Default: any folder on loopback, and none beyond it. */
  importRoot?: string;
}

interface RunningServer {
  url: string;
  /** Ends the event streams, and lets other requests finish. */
  close(): Promise<void>;
}

const SHUTDOWN_GRACE_MS = 10_000;
/**
 * A load balancer must be the one to close an idle connection, or it may send a request down one that is
 * closing. Most wait 60 to 90 seconds. Node times a connection that has had no request yet by its headers.
 */
const IDLE_TIMEOUTS = { keepAliveTimeout: 120_000, headersTimeout: 120_000 };

/** The API on a port of its own, with a bearer token, a health check and metrics. */
export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const shutdown = new AbortController();
  const handler = oneAtATime(createHandler(options, shutdown.signal));
  const server = createServer(IDLE_TIMEOUTS, getRequestListener(handler));
  await once(server.listen(options.port, options.host), "listening");
  const { address, port } = server.address() as AddressInfo;
  return {
    url: `http://${isIPv6(address) ? `[${address}]` : address}:${port}`,
    close() {
      shutdown.abort();
      return drain(server);
    },
  };
}

function createHandler(options: ServerOptions, signal: AbortSignal) {
  const { registry, store, search, scope, onError, onWrite } = options;
  const isLocal = isLoopback(options.host);
  const authenticate = tokenAuthenticator(options.token, scope, isLocal);
  const importRoot = options.importRoot ?? (isLocal ? undefined : false);
  const api = createApi({ registry, store, search, authenticate, importRoot, signal, onError, onWrite });

  const monitoring = new Hono()
    .get("/healthz", api.health)
    .get("/metrics", ({ req }) => {
      if (!authenticate(req.raw)) throw new HttpError("unauthorized", "Send the server's token.");
      return api.metrics();
    })
    .notFound(({ req }) => api.fetch(req.raw))
    .onError((error) => errorReply(error, onError));

  const isForeign = foreignRequestDetector();
  return (request: Request) => {
    if (isLocal && isForeign(request)) {
      const message = "This server answers only under a loopback name, and not to pages of other sites.";
      return errorReply(new HttpError("forbidden", message), onError);
    }
    // The busy routes are routed once.
    return (getPath(request).startsWith("/apps") ? api : monitoring).fetch(request);
  };
}

async function drain(server: Server): Promise<void> {
  const closed = once(server.close(), "close");
  // `close` drops only the connections that are idle at that moment.
  const sweep = setInterval(() => server.closeIdleConnections(), 20);
  const deadline = setTimeout(() => server.closeAllConnections(), SHUTDOWN_GRACE_MS);
  await closed;
  clearInterval(sweep);
  clearTimeout(deadline);
}
