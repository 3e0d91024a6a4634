// What every request passes through: authentication before its route, and the records after it.
import type { Context } from "hono";
import { ATTRIBUTION_FIELDS, SCOPE_FIELDS } from "../apps/model/arguments.ts";
import { isRecord } from "../core/json.ts";
import { parse } from "../core/parse.ts";
import * as is from "../core/schema.ts";
import type { ScopeOpts } from "../index.ts";
import { errorCode, errorReply, HttpError } from "./errors.ts";
import type { Metrics } from "./metrics.ts";
import type { ApiSettings, Principal, Route, WriteRecord, Written } from "./types.ts";

const PRINCIPAL = is.fields({
  ...SCOPE_FIELDS,
  write: is.anything,
  by: ATTRIBUTION_FIELDS.by,
} satisfies is.FieldsOf<Principal>);

/** The audit trail names people, sources and notes, so it is for those who may write. */
type Access = "read" | "audit" | "write";

/** The host's mistake and not the client's, so it is a 500. */
const refusePrincipal = (problem: string) =>
  new Error(`authenticate gave a principal that cannot be used: ${problem}.`);

export const record = (context: Context, written: Written) => context.set("written", written);

/** Gives a wrapper and not a middleware: with one handler for a path, Hono skips its middleware chain. */
export function createGuard({ authenticate, onError, onWrite }: ApiSettings, metrics: Metrics) {
  /** A log that fails must not make a write look as if it had. */
  async function tell(write: WriteRecord): Promise<void> {
    try {
      await onWrite?.(write);
    } catch (error) {
      onError(error);
    }
  }

  return (route: string, answer: Route, access: Access = "read") =>
    async (context: Context): Promise<Response> => {
      const startedAt = performance.now();
      let scope: ScopeOpts | undefined;
      let by: string | undefined;
      let response: Response;
      let code: string | undefined;
      try {
        const principal = await authenticate(context.req.raw);
        if (!isRecord(principal)) throw new HttpError("unauthorized", "Send valid credentials.");
        const parsed = parse(PRINCIPAL, principal, "it", refusePrincipal);
        if (access !== "read" && parsed.write !== true)
          throw new HttpError("forbidden", "This route needs credentials that allow writes.");
        scope = { caller: parsed.caller, unscoped: parsed.unscoped, policy: parsed.policy };
        by = parsed.by;
        response = await answer(context, scope, by);
      } catch (error) {
        code = errorCode(error);
        response = errorReply(error, onError);
      }
      const { status } = response;
      const durationMs = performance.now() - startedAt;
      metrics.count(route, status, durationMs, code);
      if (access === "write") {
        // Nothing that a stranger sent is passed on.
        const known = scope && {
          ...context.req.param(),
          ...context.get("written"),
          caller: scope.caller,
          by,
        };
        void tell({ route, status, code, durationMs, ...known });
      }
      return response;
    };
}
