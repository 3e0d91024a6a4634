// The closed sets of the app format, from which both its types and its checks are made.
export const ACTION_TYPES = ["read", "search", "perform", "control"] as const;
export const OUTPUT_TYPES = ["string", "number", "boolean", "object", "array", "file"] as const;
export const HEALTH_KINDS = ["service", "credential", "quota", "dependency"] as const;
export const HEALTH_SCOPES = ["app", "connection"] as const;
export const HEALTH_CREDENTIALS = ["none", "context", "signed"] as const;
export const HEALTH_SEVERITIES = ["fatal", "degraded", "informational"] as const;
export const PARAM_TYPES = [
  "string",
  "text",
  "number",
  "boolean",
  "select",
  "multiselect",
  "date",
  "datetime",
  "secret",
  "file",
  "json",
  "code",
  "group",
  "section",
  "array",
] as const;
export const CLASSIFICATION_KEYS = ["maturity", "visibility", "successor"];
