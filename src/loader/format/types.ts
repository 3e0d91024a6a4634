// What an app declares, in w6w's format. An app that departs from it may be stored with warnings, so of a
// manifest and of each action, auth method, trigger and check only what the registry enforces is required.
import type * as choices from "./choices.ts";
import type { AUTH_TYPES } from "./w6w-types.ts";

/** Any field that the format does not name is kept as it comes. */
export interface OtherFields {
  [field: string]: unknown;
}

export type Maturity = "alpha" | "beta" | "stable" | "deprecated";
export type Visibility = "private" | "unlisted" | "public";

export interface Classification {
  maturity?: Maturity;
  visibility?: Visibility;
  successor?: string;
}

/** Each source is a path from the app's folder, a `data:` URI or a URL. */
export interface AppImage extends OtherFields {
  svg?: string;
  url?: string;
  /** By size, such as `"128x128"`. */
  sizes?: Readonly<Record<string, string>>;
  alt?: string;
  caption?: string;
}

export interface Appearance extends OtherFields {
  icon?: AppImage;
  brandColor?: string;
}

export interface NetworkAccess extends OtherFields {
  /** Host names. `*.example.com` stands for its subdomains, and `*` for any host. */
  allow?: readonly string[];
}

export interface AppManifest extends OtherFields {
  id: string;
  name: string;
  displayName: string;
  version: string;
  manifestVersion?: string;
  description?: string;
  longDescription?: string;
  /** The first is the main one. */
  categories?: readonly string[];
  keywords?: readonly string[];
  classification?: Classification;
  appearance?: Appearance & { darkMode?: Appearance };
  screenshots?: readonly AppImage[];
  author?: OtherFields & { name: string; email?: string; url?: string };
  publisher?: string;
  license?: string;
  homepage?: string;
  repository?: string;
  documentation?: string;
  support?: string;
  bugs?: string;
  privacyPolicy?: string;
  termsOfService?: string;
  defaultLocale?: string;
  /** By language tag. */
  localizations?: Readonly<Record<string, Partial<AppManifest>>>;
  engines?: Readonly<Record<string, string>>;
  network?: NetworkAccess;
  capabilities?: OtherFields & { socket?: boolean };
  /** The partner that delivers the app's protocol triggers. */
  protocol?: OtherFields & { baseUrl: string; jwksUrl: string; versions: readonly number[] };
}

export type ParamType = (typeof choices.PARAM_TYPES)[number];

export interface ParamOption extends OtherFields {
  value: string | number;
  label: string;
  description?: string;
  disabled?: boolean;
}

/** Options or output fields that a hook gives while the form is filled in. */
export interface FromHook extends OtherFields {
  source: string;
}

export interface ParamValidation extends OtherFields {
  pattern?: string;
  minLength?: number;
  maxLength?: number;
  min?: number;
  max?: number;
  integer?: boolean;
  enum?: readonly (string | number)[];
  hook?: string;
}

/** One field of a form. */
export interface Param extends OtherFields {
  key: string;
  label: string;
  type: ParamType;
  hint?: string;
  placeholder?: string;
  default?: unknown;
  required?: boolean;
  secret?: boolean;
  readOnly?: boolean;
  hidden?: boolean;
  advanced?: boolean;
  /** The value is a list of `type`. */
  repeat?: boolean;
  options?: ParamOption[] | FromHook;
  validation?: ParamValidation;
  dependsOn?: readonly string[];
  showIf?: unknown;
  /** The first whose condition holds overrides some fields. */
  when?: readonly { if: OtherFields & { field: string }; set: Partial<Param> }[];
  ui?: string;
  /** Neighbours with the same one stand side by side. */
  row?: string;
  config?: OtherFields & { multiline?: boolean; allowCustom?: boolean; valueFormat?: "array" | "csv" };
  /** The elements of an `array`. */
  item?: OtherFields & {
    type: "string" | "number" | "object";
    fields?: readonly Param[];
    placeholder?: string;
  };
  /** A `group` holds their values under its key. A `section` only lays them out. */
  children?: readonly Param[];
  section?: "collapsible" | "group";
  title?: string;
  subtitle?: string;
  layout?: "row" | "stack";
  collapsed?: boolean;
}

export interface OutputField extends OtherFields {
  /** A path, such as `message.id`. */
  key: string;
  label: string;
  type: (typeof choices.OUTPUT_TYPES)[number];
}

/** What actions and triggers have in common. */
export interface AppStep extends OtherFields {
  key: string;
  title?: string;
  description?: string;
  params?: readonly Param[];
  output?: OutputField[] | FromHook;
  sample?: unknown;
  /** Default: whether the app has an auth method. */
  requiresAuth?: boolean;
}

export interface Action extends AppStep {
  type?: (typeof choices.ACTION_TYPES)[number];
  /** Groups related actions. */
  resource?: string;
  idempotent?: boolean;
  /** Whether it has the hook of that name. */
  resolveFields?: boolean;
  /** Makes the action a health check too. */
  healthCheck?: Partial<HealthCheck>;
}

export interface Trigger extends AppStep {
  /** Derived from its hooks and its `delivery`. */
  type?: "webhook" | "poll" | "protocol";
  delivery?: "w6w-protocol";
  protocol?: OtherFields & { events: readonly string[] };
  minIntervalMs?: number;
}

export interface OAuth2Settings extends OtherFields {
  authorizationUrl: string;
  tokenUrl: string;
  refreshUrl?: string;
  revokeUrl?: string;
  scopes?: readonly string[];
  scopeSeparator?: string;
  pkce?: boolean;
  extraAuthParams?: Readonly<Record<string, string>>;
  tokenAuthMethod?: "client_secret_post" | "client_secret_basic";
  tokenBodyFormat?: "form" | "json";
}

export interface Auth extends OtherFields {
  key: string;
  type?: (typeof AUTH_TYPES)[number];
  displayName?: string;
  description?: string;
  /** A template for a connection's name. */
  connectionLabel?: string;
  /** What the user enters to connect. */
  fields?: readonly Param[];
  oauth2?: OAuth2Settings;
  apiKey?: OtherFields & { in: "header" | "query" | "body"; name: string; prefix?: string };
  tenantAuth?: OtherFields & { link?: string; resourcePrefix?: string };
  jit?: OtherFields & { resourcePrefix?: string };
  serviceAccount?: OtherFields & {
    accepts: readonly string[];
    scopes: readonly string[];
    impersonation: "none" | "optional" | "required";
    bindingFields?: readonly Param[];
  };
}

export interface HealthCheck extends OtherFields {
  key: string;
  title?: string;
  description?: string;
  kind?: (typeof choices.HEALTH_KINDS)[number];
  scope?: (typeof choices.HEALTH_SCOPES)[number];
  credential?: (typeof choices.HEALTH_CREDENTIALS)[number];
  severity?: (typeof choices.HEALTH_SEVERITIES)[number];
  /** What a failure concerns, such as `action:send` or `*`. */
  covers?: readonly string[];
  /** Further hosts, for a check that carries no credential. */
  network?: NetworkAccess;
  feed?: OtherFields & { url: string; format?: "atom" | "rss" | "auto"; limit?: number };
  minIntervalSeconds?: number;
  /** Why there is nothing to run. */
  unavailable?: OtherFields & { reason: string };
}

export interface InterfaceDeclaration extends OtherFields {
  interfaceId: string;
  /** For each method of the interface, the action that does it. */
  methods?: Readonly<
    Record<string, OtherFields & { uses: { action: string }; with?: OtherFields; outputMap?: OtherFields }>
  >;
}
