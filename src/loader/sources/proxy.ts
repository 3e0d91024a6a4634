import { RegistryError } from "../../core/errors.ts";
import { loadPackage } from "../installed.ts";

/** How one download reaches the network. */
export interface DownloadRoute {
  fetch(url: URL, init: RequestInit): Promise<Response>;
  /** For a message about a failed transfer. */
  hint: string;
  close(): Promise<void>;
}

/** Through the proxy of `HTTPS_PROXY` or `HTTP_PROXY`, if one is set, except to the hosts of `NO_PROXY`. */
export function openRoute(): DownloadRoute {
  const httpsProxy = proxyIn("HTTPS_PROXY");
  const httpProxy = proxyIn("HTTP_PROXY");
  if (!httpsProxy && !httpProxy) return { fetch, hint: "Try again", close: async () => {} };
  // An agent is sure to fit only the `fetch` of its own version, which Node's may not be.
  const undici = loadPackage("undici");
  const dispatcher = new undici.EnvHttpProxyAgent({ httpsProxy, httpProxy });
  return {
    fetch: (url, init) =>
      undici.fetch(url, { ...(init as object), dispatcher }) as Promise<unknown> as Promise<Response>,
    hint: `Check ${httpsProxy ? "HTTPS_PROXY" : "HTTP_PROXY"} and NO_PROXY, or try again`,
    close: () => dispatcher.destroy(),
  };
}

/** As curl reads it: the lower-case name wins, and the scheme may be left out. */
function proxyIn(variable: string): string {
  const value = (process.env[variable.toLowerCase()] || process.env[variable])?.trim();
  if (!value) return "";
  const url = URL.parse(value.includes("://") ? value : `http://${value}`);
  // With a bare "/", "?" or "#" in a password, a part of it would pass for the port, and be shown.
  if (url && /^https?:\/\/[^/]+\/$/.test(url.href) && !/%(?![\da-f]{2})/i.test(url.href)) return url.href;
  throw new RegistryError(
    "source_error",
    `${variable} must have the form http[s]://[user:password@]host:port, with the password percent-encoded.`,
  );
}
