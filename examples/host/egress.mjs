// `ctx.fetch`: check the host, sign, check again, and send.

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];
const TIMEOUT_MS = 30_000;

/** `*.x.com` covers subdomains at any depth, but not `x.com`. `*` covers every host. */
export function isAllowed(allowlist, url) {
  const { protocol, hostname } = URL.parse(url) ?? {};
  const covers = (entry) =>
    entry === "*" || entry === hostname || (entry.startsWith("*.") && hostname.endsWith(entry.slice(1)));
  return /^https?:$/.test(protocol) && allowlist.some((entry) => covers(entry.toLowerCase()));
}

/** Once a request is signed, its URL and headers may hold the credential: no error or response repeats them. */
export function createFetch({ allowlist, sign, send }) {
  return async (url, init = {}) => {
    const request = await describeRequest(String(url), init);
    if (!isAllowed(allowlist, request.url)) throw new Error("That host is not in the app's allowlist.");
    const signed = await sign(request).catch(failAs("The app's sign hook failed."));
    if (!isAllowed(allowlist, signed?.url)) throw new Error("The signed request leaves the app's allowlist.");
    const { body, status, statusText, headers } = await sendWithinOrigin(signed, send);
    return new Response(body, { status, statusText, headers });
  };
}

/** The plain object that `sign` takes. The URL stays as written, since `sign` may fill in a placeholder. */
async function describeRequest(url, { method = "GET", headers, body }) {
  // This encodes a form, and adds its content type.
  const encoded = new Response(body, { headers });
  const request = { url, method, headers: Object.fromEntries(encoded.headers), body: null };
  if (typeof body === "string" || body instanceof URLSearchParams) request.body = await encoded.text();
  else if (body) request.body = new Uint8Array(await encoded.arrayBuffer());
  return request;
}

/** The credential goes along with a redirect, so that may not change the scheme, the host or the port. */
async function sendWithinOrigin({ url, method, headers, body }, send) {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const init = { method, headers, body, signal, redirect: "manual" };
    const response = await send(url, init).catch(failAs("The request failed or timed out."));
    const { status } = response;
    const location = REDIRECTS.includes(status) && response.headers.get("location");
    if (!location) return response;
    await response.body?.cancel();
    const next = URL.parse(location, url);
    if (next?.origin !== new URL(url).origin) throw new Error("A redirect to another origin was refused.");
    url = next.href;
    if (status <= 303 && method.toUpperCase() !== "HEAD") [method, body] = ["GET", null];
  }
  throw new Error(`More than ${MAX_REDIRECTS} redirects.`);
}

const failAs = (message) => () => Promise.reject(new Error(message));
