import type { Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import { quote } from "../core/errors.ts";
import { isRecord } from "../core/json.ts";
import { HttpError } from "./errors.ts";

/** A request's JSON object, which may hold only `fields`. No body at all is `{}`. */
export async function readBody(
  context: Context,
  fields: readonly string[],
  maxBytes: number,
): Promise<Record<string, unknown>> {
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
  if (!isRecord(body)) throw new HttpError("invalid_body", "The request's body must be a JSON object.");
  const stray = Object.keys(body).find((field) => !fields.includes(field));
  if (stray === undefined) return body;
  const allowed = fields.length === 0 ? "This route takes no body" : `The body may hold ${fields.join(", ")}`;
  throw new HttpError("invalid_body", `${allowed}, but it holds ${quote(stray)}.`);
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
