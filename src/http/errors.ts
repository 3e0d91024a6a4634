import { CodedError } from "../core/errors.ts";
import { RegistryError, type RegistryErrorCode } from "../index.ts";
import { jsonReply } from "./replies.ts";

const STATUSES = {
  invalid_query: 400,
  invalid_cursor: 400,
  invalid_body: 400,
  too_many_ids: 400,
  unsupported_origin: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  unknown_app: 404,
  unknown_version: 404,
  unknown_snapshot: 404,
  unknown_release: 404,
  version_conflict: 409,
  release_conflict: 409,
  declined: 409,
  id_taken: 409,
  no_versions_remaining: 409,
  too_large: 413,
  unsupported_media_type: 415,
  invalid_app: 422,
  invalid_export: 422,
  source_error: 422,
  manifest_id_mismatch: 422,
  manifest_version_mismatch: 422,
  digest_mismatch: 422,
  storage_error: 500,
  install_failed: 500,
  internal_error: 500,
  unavailable: 503,
} satisfies Record<RegistryErrorCode, number> & Record<string, number>;

type ErrorCode = keyof typeof STATUSES;

interface ErrorBody {
  code: string;
  message: string;
}

/** A refusal by the HTTP layer itself. */
export class HttpError extends CodedError<ErrorCode> {}

/** The server's own failures can name Redis's address, a file or another tenant's app, so they are only logged. */
export function forClient({ code, message }: ErrorBody, log: () => void): ErrorBody {
  if (STATUSES[code as ErrorCode] < 500) return { code, message };
  log();
  if (code !== "unavailable") return { code, message: "The server failed. Its log has the cause." };
  return { code, message: "The registry cannot do this now. Try again; a write may have landed." };
}

export function errorReply(error: unknown, onError: (error: unknown) => void): Response {
  const isKnown = error instanceof HttpError || error instanceof RegistryError;
  const cause = isKnown ? error : new HttpError("internal_error", "");
  const isPassing = error instanceof RegistryError && error.retryable;
  const status = isPassing && cause.code === "source_error" ? 502 : STATUSES[cause.code];
  return jsonReply({ error: forClient(cause, () => onError(error)) }, status, {
    ...(status === 401 && { "www-authenticate": "Bearer" }),
    ...(status === 503 && { "retry-after": "1" }),
  });
}
