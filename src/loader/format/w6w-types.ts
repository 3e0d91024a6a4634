// The values of the `@w6w/types` package that an app can use. This file's compiled text is bundled into
// apps in its place, so it imports nothing.
type Loose = Record<string, unknown>;

export const AUTH_TYPES = [
  "oauth2",
  "apiKey",
  "basic",
  "bearer",
  "custom",
  "tenantAuth",
  "jit",
  "serviceAccount",
] as const;
export const AUTH_HOOK_KINDS = [
  "preflight",
  "exchange",
  "test",
  "afterConnect",
  "sign",
  "handshake",
  "refresh",
  "revoke",
];
export const TRIGGER_HOOK_KINDS = [
  "onSubscribe",
  "onUnsubscribe",
  "handleIngest",
  "poll",
  "parseOutput",
  "resolveFields",
];
export const PROTOCOL_DELIVERY = "w6w-protocol";
export const FILE_MAX_BYTES = 10_485_760;
export const RUN_FILE_MAX_TOTAL_BYTES = 52_428_800;
export const HEALTH_STATE_RANK = { ok: 0, unknown: 1, degraded: 2, down: 3 };
export const REAUTH_REQUIRED = "reauth_required";
export const HOOK_ERROR_CODE_PATTERN = /^[a-z][a-z0-9_]{0,63}$/;

const FROM_WORST = ["down", "degraded", "unknown"];

export function worstHealthState(states: readonly string[]): string {
  return FROM_WORST.find((state) => states.includes(state)) ?? "ok";
}

export function healthScope({ scope, kind }: Loose) {
  return scope ?? (kind === "service" ? "app" : "connection");
}

export function healthCredential({ credential, kind }: Loose) {
  return credential ?? (kind === "service" ? "none" : "signed");
}

export function healthSeverity({ severity, kind }: Loose) {
  return severity ?? (kind === "credential" ? "fatal" : "degraded");
}

export function healthCovers({ covers }: { covers?: string[] }): string[] {
  return covers ?? ["*"];
}

export function coversSelector(check: { covers?: string[] }, selector: string): boolean {
  return healthCovers(check).some((covered) => covered === "*" || covered === selector);
}

export function isFileRef(value?: Loose): boolean {
  const texts = [value?.id, value?.contentType, value?.filename, value?.expiresAt];
  return (
    value?.kind === "file" &&
    typeof value.size === "number" &&
    texts.every((text) => typeof text === "string")
  );
}

export function isDynamicOptions(options?: Loose): boolean {
  return typeof options?.source === "string";
}

export { isDynamicOptions as isDynamicOutput };

export function isFormResolvedOptions(options?: Loose): boolean {
  return options?.source === "resolveFields";
}

export function isSection({ type }: Loose): boolean {
  return type === "section";
}

export function isProtocolTrigger({ delivery, type }: Loose): boolean {
  return delivery === PROTOCOL_DELIVERY || type === "protocol";
}

export function hookErrorCode(code: unknown): string | undefined {
  return typeof code === "string" && HOOK_ERROR_CODE_PATTERN.test(code) ? code : undefined;
}

export class ReauthRequiredError extends Error {
  override readonly name = "ReauthRequiredError";
  readonly code = REAUTH_REQUIRED;
  readonly reason: string | undefined;

  constructor(reason?: string, message = "The user must sign in again.") {
    super(message);
    this.reason = reason;
  }
}

/** A connection as an action may see it: without its credential, or anything else that is not named here. */
export function redact(connection: Loose): Loose {
  const shown = "id app auth owner state display label createdAt lastTestedAt expiresAt target".split(" ");
  const present = shown.filter((field) => connection[field] !== undefined);
  return Object.fromEntries(present.map((field) => [field, connection[field]]));
}
