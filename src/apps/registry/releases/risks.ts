// What a move from one version to another may break in a running workflow, or let an app reach.
import { quote } from "../../../core/errors.ts";
import { fieldOf, isRecord } from "../../../core/json.ts";
import { appAllowlist, checkAllowlist } from "../../../loader/net-allowlist.ts";
import type { AppDescription } from "../../../loader/types.ts";
import type { Risk } from "../../types.ts";

/** Each part of a description that workflows name by key, and the field that holds its params. */
const PARTS = [
  { part: "actions", noun: "action", params: "params" },
  { part: "triggers", noun: "trigger", params: "params" },
  { part: "auth", noun: "auth", params: "fields" },
] as const;

type ByKey = Map<string, Record<string, unknown>>;

export function risksBetween(from: AppDescription, to: AppDescription): Risk[] {
  const risks: Risk[] = [];
  for (const { part, noun, params } of PARTS) {
    const after = byKey(to[part]);
    for (const [key, old] of byKey(from[part])) {
      const name = `${noun} ${quote(key)}`;
      const now = after.get(key);
      if (now) risks.push(...paramRisks(name, "", old[params], now[params]));
      else risks.push({ kind: `${noun}-removed`, message: `${name} is removed` });
    }
  }
  const reached = hostsOf(from);
  for (const host of hostsOf(to)) {
    if (!reached.some((pattern) => covers(pattern, host)))
      risks.push({
        kind: "host-added",
        message: `it may now reach ${host === "*" ? "any host" : quote(host)}`,
      });
  }
  return risks;
}

function* paramRisks(holder: string, path: string, from: unknown, to: unknown): Generator<Risk> {
  const before = byKey(withoutSections(from));
  const after = byKey(withoutSections(to));
  for (const key of new Set([...before.keys(), ...after.keys()])) {
    const old = before.get(key);
    const now = after.get(key);
    const name = `${holder}: param ${quote(path + key)}`;
    if (!now) yield { kind: "param-removed", message: `${name} is removed` };
    else if (old && typeOf(old) !== typeOf(now))
      yield { kind: "param-retyped", message: `${name} was ${typeOf(old)}, and is now ${typeOf(now)}` };
    else if (old || (!now.repeat && now.type === "group"))
      yield* paramRisks(holder, `${path}${key}.`, nestedIn(old), nestedIn(now));
    if (needsValue(now) && !needsValue(old))
      yield {
        kind: "param-required",
        message: `${name} is ${old ? "now" : "new and"} required, with no default`,
      };
  }
}

function byKey(items: unknown): ByKey {
  const records = Array.isArray(items) ? items.filter(isRecord) : [];
  return new Map(records.map((item) => [String(item.key), item]));
}

/** A section only lays its children out. Their values stand beside those of its siblings. */
function withoutSections(params: unknown): unknown[] {
  if (!Array.isArray(params)) return [];
  return params.flatMap((param) =>
    fieldOf(param, "type") === "section" ? withoutSections(param.children) : [param],
  );
}

function nestedIn(param: unknown): unknown {
  return fieldOf(param, "children") ?? fieldOf(fieldOf(param, "item"), "fields");
}

function typeOf({ type, item, repeat }: Record<string, unknown>): string {
  const itemType = fieldOf(item, "type");
  return `${repeat === true ? "repeated " : ""}${quote(type)}${itemType ? ` of ${quote(itemType)}` : ""}`;
}

function needsValue(param: Record<string, unknown> | undefined): boolean {
  return param?.required === true && param.default === undefined;
}

function hostsOf(description: AppDescription): string[] {
  const own = appAllowlist(description);
  const all = [...own, ...(description.health ?? []).flatMap((check) => checkAllowlist(check, own))];
  return [...new Set(all.map((host) => host.toLowerCase()))];
}

function covers(pattern: string, host: string): boolean {
  return pattern === host || pattern === "*" || (pattern.startsWith("*.") && host.endsWith(pattern.slice(1)));
}
