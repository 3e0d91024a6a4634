import { messageOf, printable, quote, RegistryError } from "../../core/errors.ts";
import { SourceProblem } from "../files.ts";
import { asHostTrouble } from "../host-trouble.ts";
import type { SourceOptions } from "./options.ts";
import { type ArchiveRequest, archiveRequest, TOKEN_VARIABLES } from "./providers.ts";
import { type DownloadRoute, openRoute } from "./proxy.ts";
import { formatRef, type RemoteRef } from "./ref.ts";
import { unpackArchive } from "./unpack.ts";

const DEFAULT_TIMEOUT_MS = 120_000;
const MAX_EXCUSE_BYTES = 4096;
const MAX_REDIRECTS = 5;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

/** Unpacks a repository into the empty folder `target`. Nothing is cached, so a moving ref is never stale. */
export async function download(
  ref: RemoteRef,
  target: string,
  useTokens: boolean,
  options: SourceOptions,
  abort: AbortSignal | undefined,
): Promise<void> {
  const { timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const request = archiveRequest(ref, useTokens, options);
  const timeout = AbortSignal.timeout(timeoutMs);
  const signal = abort ? AbortSignal.any([abort, timeout]) : timeout;
  const failure = `${quote(formatRef(ref))} cannot be downloaded`;
  let response: Response;
  let excuse: string;
  let route: DownloadRoute | undefined;
  try {
    route = openRoute();
    response = await fetchFollowing(route, request, signal);
    if (response.ok) return await unpackArchive(response.body ?? new Blob([]).stream(), target, signal);
    excuse = await startOfBody(response, response.status === 403 ? MAX_EXCUSE_BYTES : 0);
  } catch (error) {
    abort?.throwIfAborted();
    if (error instanceof RegistryError) throw error;
    if (error instanceof SourceProblem) throw error.as("source_error", failure);
    const cause = rootCauseOf(error);
    const trouble = asHostTrouble(cause);
    if (trouble) throw trouble;
    // No `cause`: a redirect's URL can hold a short-lived token.
    const problem = timeout.aborted
      ? `it took over ${timeoutMs} ms. Try again, or raise sources.timeoutMs`
      : `the transfer failed (${printable(messageOf(cause))}). ${route?.hint ?? "Try again"}`;
    throw new RegistryError("source_error", `${failure}: ${problem}.`, { retryable: true });
  } finally {
    await route?.close();
  }

  let accessHint = `If it is private, set ${TOKEN_VARIABLES[ref.scheme]}`;
  if (request.credential) accessHint = `Check that the token in ${TOKEN_VARIABLES[ref.scheme]} may read it`;
  if (!useTokens) accessHint = "If it is private, the host must allow sources.ownersMayUseTokens";
  const { problem, retryable } = explainRefusal(response, excuse, accessHint);
  throw new RegistryError("source_error", `${failure}: ${problem}.`, { retryable });
}

/** `fetch` would pass GitLab's token header on to another host, so redirects are followed here. */
async function fetchFollowing(
  { fetch }: DownloadRoute,
  request: ArchiveRequest,
  signal: AbortSignal,
): Promise<Response> {
  let { url, credential } = request;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await fetch(url, {
      headers: [["user-agent", "hotshelf"], ...(credential ? [credential] : [])],
      redirect: "manual",
      // Under the default mode Node sends `Sec-Fetch-Mode: cors`, which GitLab refuses as hotlinking.
      mode: "same-origin",
      signal,
    });
    if (!REDIRECT_STATUSES.includes(response.status)) return response;
    await response.body?.cancel();
    const location = response.headers.get("location");
    const next = location ? URL.parse(location, url.href) : null;
    if (!next || !["https:", url.protocol].includes(next.protocol) || next.username || next.password) {
      throw new SourceProblem("the server redirects to an invalid or insecure address");
    }
    if (next.origin !== url.origin) credential = undefined;
    url = next;
  }
  throw new SourceProblem(`the server redirects more than ${MAX_REDIRECTS} times`);
}

function rootCauseOf(error: unknown): unknown {
  return error instanceof Error && error.cause ? rootCauseOf(error.cause) : error;
}

/** Discards the rest. */
async function startOfBody({ body }: Response, bytes: number): Promise<string> {
  let text = "";
  if (bytes === 0) await body?.cancel();
  for await (const chunk of body ?? []) {
    text += Buffer.from(chunk);
    if (text.length >= bytes) break;
  }
  return text;
}

/** `excuse` is how the body starts. It is never shown, as a server may repeat the token in it. */
function explainRefusal({ status, headers }: Response, excuse: string, accessHint: string) {
  const retryAfter = headers.get("retry-after");
  // GitHub reports a rate limit as 403 too, and its secondary one in the body alone.
  const isLimited =
    retryAfter || headers.get("x-ratelimit-remaining") === "0" || /rate limit|abuse detection/i.test(excuse);
  if (status === 429 || (status === 403 && isLimited)) {
    const when = Number(retryAfter) > 0 ? `in ${Number(retryAfter)} s` : "later";
    return { problem: `the rate limit is used up (HTTP ${status}). Try again ${when}`, retryable: true };
  }
  if (status === 404) {
    return { problem: `the repository or ref was not found (HTTP 404). ${accessHint}`, retryable: false };
  }
  if (status === 401 || status === 403) {
    return { problem: `access was refused (HTTP ${status}). ${accessHint}`, retryable: false };
  }
  return { problem: `the server answered HTTP ${status}`, retryable: status >= 500 || status === 408 };
}
