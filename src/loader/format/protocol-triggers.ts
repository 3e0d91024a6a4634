// w6w's rules for triggers that a partner delivers through its trigger protocol.
import { quote } from "../../core/errors.ts";
import { problemsIn } from "../../core/parse.ts";
import * as is from "../../core/schema.ts";
import { declaredHosts } from "../net-allowlist.ts";
import type { AppManifest, OtherFields, Trigger } from "./types.ts";
import { isProtocolTrigger, PROTOCOL_DELIVERY } from "./w6w-types.ts";

const LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"];
/** The host subscribes in the app's place. */
const EXCLUDED_HOOKS = ["onSubscribe", "onUnsubscribe", "poll"];

const TRIGGER = is.someFields({
  delivery: is.oneOf([PROTOCOL_DELIVERY]),
  protocol: is.someFields({
    events: is.such(is.listOf(is.nonEmptyText), "at least one event", (events) => events.length > 0),
  }),
});

export function* protocolErrors(
  manifest: AppManifest,
  triggers: Iterable<{ trigger: Trigger; hooks?: Iterable<string> }>,
): Iterable<string> {
  if (manifest.protocol !== undefined)
    yield* problemsIn(partnerOn(declaredHosts(manifest.network)), manifest, "it");
  for (const { trigger, hooks = [] } of triggers) {
    if (!trigger || !isProtocolTrigger(trigger)) continue;
    const problems = problemsIn(TRIGGER, trigger, "it");
    if (problems.length === 0 && !choosesOneEvent(trigger)) {
      problems.push('with several events it needs a select param "eventType" whose options are among them');
    }
    if (manifest.protocol === undefined) problems.push('the manifest has no "protocol"');
    for (const hook of hooks) if (EXCLUDED_HOOKS.includes(hook)) problems.push(`it may not have "${hook}"`);
    yield* problems.map((problem) => `protocol trigger ${quote(trigger.key)}: ${problem}`);
  }
}

function partnerOn(hosts: string[]) {
  const endpoint = is.unless(is.text, (text) => {
    const url = URL.parse(text);
    const isSecure =
      url?.protocol === "https:" || (url?.protocol === "http:" && LOOPBACK_HOSTS.includes(url.hostname));
    if (!url || !isSecure) return "must be an https URL, or an http one on loopback";
    if (url.username || url.password || /[?#]/.test(text)) return "may have no user, query or fragment";
    const isListed = hosts.some((host) =>
      [host.toLowerCase(), `[${host.toLowerCase()}]`].includes(url.hostname),
    );
    return !isListed && `needs its host ${quote(url.hostname)} spelt out in network.allow`;
  });
  const versions = is.such(
    is.anyList,
    "whole numbers that include 1",
    (all) => all.includes(1) && all.every(Number.isInteger),
  );
  return is.someFields({ protocol: is.someFields({ baseUrl: endpoint, jwksUrl: endpoint, versions }) });
}

function choosesOneEvent({ protocol, params }: Trigger): boolean {
  if (protocol?.events.length === 1) return true;
  const events = new Set<unknown>(protocol?.events);
  const { type, options } =
    (Array.isArray(params) && params.find((param) => param?.key === "eventType")) || {};
  const isEvent = (option?: OtherFields) =>
    typeof option?.value !== "object" && events.has(`${option?.value}`);
  return type === "select" && Array.isArray(options) && options.length > 0 && options.every(isEvent);
}
