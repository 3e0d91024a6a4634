// What the routes that read a source have in common.
import type { Context } from "hono";
import { messageOf } from "../core/errors.ts";
import { parse } from "../core/parse.ts";
import { keys, nonEmptyText } from "../core/schema.ts";
import type { PackOpts } from "../index.ts";
import { parseRef } from "../loader/sources/ref.ts";
import { readBody } from "./body.ts";
import { HttpError } from "./errors.ts";
import { confine } from "./import-root.ts";
import type { ApiSettings, Route } from "./types.ts";

/** What proxies log for a client that left. No client ever reads it. */
const CLIENT_CLOSED_REQUEST = 499;

/** For a route that stops on the request's signal, which is no failure of the server's. */
export function untilHangUp(route: Route): Route {
  return async (context, scope, by) => {
    try {
      return await route(context, scope, by);
    } catch (error) {
      const { signal } = context.req.raw;
      if (!signal.aborted || error !== signal.reason) throw error;
      return new Response(null, { status: CLIENT_CLOSED_REQUEST });
    }
  };
}

/**
 * A route whose body has a `source`, and may have `fields`, which become options that the registry checks.
 * No download is ever reused, so the SDK's `refresh` asks for what happens anyway.
 */
export function sourceRoute(
  { importRoot, maxBodyBytes }: ApiSettings,
  fields: string[],
  answer: (context: Context, ref: string, opts: PackOpts) => Promise<Response>,
): Route {
  const schema = keys("source", ...fields);
  return untilHangUp(async (context, { caller, policy }, by) => {
    const { source, refresh: _always, ...given } = await readBody(context, schema, maxBodyBytes);
    const ref = parse(nonEmptyText, source, "source", (problem) => invalidSource(`${problem}.`));
    const opts = { ...given, owner: caller, policy, by, signal: context.req.raw.signal };
    try {
      return await answer(context, confine(ref, importRoot), opts);
    } catch (error) {
      // Not checked beforehand, since a host's `resolveSource` may know other spellings.
      throw messageOf(error) === misspellingOf(ref) ? invalidSource(messageOf(error)) : error;
    }
  });
}

const invalidSource = (message: string) => new HttpError("invalid_source", message);

function misspellingOf(ref: string): string | undefined {
  try {
    parseRef(ref);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
