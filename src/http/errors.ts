import { CodedError } from "../core/errors.ts";
import { type FailedEntry, RegistryError, type RegistryErrorCode } from "../index.ts";
import { jsonReply } from "./replies.ts";

const STATUSES = {
  invalid_query: 400,
  invalid_cursor: 400,
  invalid_body: 400,
  invalid_source: 400,
  too_many_ids: 400,
  unsupported_origin: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  unknown_app: 404,
  unknown_version: 404,
  unknown_icon: 404,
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
  manifest_id_mismatch: 422,
  manifest_version_mismatch: 422,
  digest_mismatch: 422,
  storage_error: 500,
  install_failed: 500,
  internal_error: 500,
  unavailable: 503,
} satisfies Record<Exclude<RegistryErrorCode, "source_error">, number> & Record<string, number>;

type ErrorCode = keyof typeof STATUSES;

interface ErrorBody {
  code: string;
  message: string;
}

/** A refusal by the HTTP layer itself. */
export class HttpError extends CodedError<ErrorCode> {}

/** The SDK knows a bad source by another name. */
function wireCode(code: string): ErrorCode {
  return code === "source_error" ? "invalid_source" : (code as ErrorCode);
}

const isOwnFailure = ({ code }: ErrorBody) => !(STATUSES[wireCode(code)] < 500);

/** The server's own failures can name Redis's address, a file or another tenant's app, so they are only logged. */
function forClient(error: ErrorBody, log: () => void): ErrorBody {
  const code = wireCode(error.code);
  if (!isOwnFailure(error)) return { code, message: error.message };
  log();
  if (code !== "unavailable") return { code, message: "The server failed. Its log has the cause." };
  return { code, message: "The registry cannot do this now. Try again; a write may have landed." };
}

/** Without `onError`, for an entry that was logged when it failed. */
export function failedForClient(entry: FailedEntry, onError?: (error: unknown) => void): FailedEntry {
  const error = forClient(entry.error, () => onError?.(new Error(entry.error.message)));
  return { ...entry, optional: entry.optional ?? false, error };
}

function codedError(error: unknown): (HttpError | RegistryError) & { failed?: FailedEntry[] } {
  const isKnown = error instanceof HttpError || error instanceof RegistryError;
  return isKnown ? error : new HttpError("internal_error", "");
}

export function errorCode(error: unknown): ErrorCode {
  return wireCode(codedError(error).code);
}

export function errorReply(error: unknown, onError: (error: unknown) => void): Response {
  const { code, message, retryable, failed } = codedError(error);
  const status = retryable && code === "source_error" ? 502 : STATUSES[wireCode(code)];
  // A failed deploy's message repeats those of its entries.
  const told = failed?.some((entry) => isOwnFailure(entry.error))
    ? `${failed.length} of the pack's entries failed, so nothing was written. See "failed".`
    : message;
  const body = {
    ...forClient({ code, message: told }, () => onError(error)),
    failed: failed?.map((entry) => failedForClient(entry, onError)),
  };
  return jsonReply({ error: body }, status, {
    ...(status === 401 && { "www-authenticate": "Bearer" }),
    ...(status === 503 && { "retry-after": "1" }),
  });
}
