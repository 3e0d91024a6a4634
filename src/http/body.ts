import type { Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import { parse } from "../core/parse.ts";
import type { Schema } from "../core/schema.ts";
import { HttpError } from "./errors.ts";
import { parseQueryString } from "./query-string.ts";

/** The JSON object of a write, which is all that a write takes. No body at all is `{}`. */
export async function readBody<Body>(
  context: Context,
  schema: Schema<Body>,
  maxBytes: number,
): Promise<Body> {
  // A version or a `promote=false` in the query string must not be passed over.
  parseQueryString([], context.req.url);
  refuseSimpleBrowserRequest(context);
  const onError = () => {
    throw new HttpError("too_large", `The request's body is larger than ${maxBytes} bytes.`);
  };
  let body: unknown;
  try {
    await bodyLimit({ maxSize: maxBytes, onError })(context, async () => {
      body = JSON.parse((await context.req.text()) || "{}");
    });
  } catch (error) {
    if (error instanceof HttpError) throw error;
    const problem = error instanceof SyntaxError ? `is not JSON: ${error.message}` : "broke off";
    throw new HttpError("invalid_body", `The request's body ${problem}.`);
  }
  return parse(schema, body, "The request's body", (problem) => new HttpError("invalid_body", `${problem}.`));
}

/**
 * Any page can make a browser POST a form or plain text with the user's cookies. To send JSON to
 * another origin it needs the server's consent. Browsers mark each such request with `Origin`.
 * A DELETE always needs that consent.
 */
function refuseSimpleBrowserRequest({ req }: Context): void {
  if (req.method === "DELETE" || req.header("origin") === undefined) return;
  if (/^application\/json\s*(;|$)/i.test(req.header("content-type") ?? "")) return;
  throw new HttpError("unsupported_media_type", "From a browser, send Content-Type: application/json.");
}
