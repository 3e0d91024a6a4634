// Declarations under which an app would be shown to more people than meant, or could not run.
import { quote } from "../../core/errors.ts";
import { fieldOf, isRecord } from "../../core/json.ts";
import { problemsIn } from "../../core/parse.ts";
import * as is from "../../core/schema.ts";
import type { AppDescription, LoadedApp } from "../types.ts";
import { CLASSIFICATION_KEYS } from "./choices.ts";
import { protocolErrors } from "./protocol-triggers.ts";

/** A runtime compares these with a URL's host name, so one with a scheme, port or path never matches. */
const HOST = is.such(
  is.text,
  'a host name, such as "api.example.com"',
  (host) => !/^$|[\s/,@]|^[^:]*:\d+$/.test(host),
);

const NETWORK = is.someFields({
  network: is.nullish(
    is.dependingOn((network) =>
      // Beside a list of hosts, another key is an extension. In its place, it is a slip.
      fieldOf(network, "allow") === undefined
        ? is.keys("allow")
        : is.someFields({ allow: is.nullish(is.anyList) }),
    ),
  ),
});

export function* formatErrors({ manifest, health = [] }: AppDescription, app: LoadedApp): Iterable<string> {
  for (const key of Object.keys(isRecord(manifest.classification) ? manifest.classification : {})) {
    if (CLASSIFICATION_KEYS.includes(key)) continue;
    yield `classification has no field ${quote(key)}. It takes { ${CLASSIFICATION_KEYS.join(", ")} }`;
  }
  yield* networkErrors(manifest);
  for (const check of health) {
    for (const problem of networkErrors(check))
      yield `health check ${quote(fieldOf(check, "key"))}: ${problem}`;
  }
  yield* protocolErrors(manifest, app.triggers?.values() ?? []);
}

function* networkErrors(owner: unknown): Iterable<string> {
  yield* problemsIn(NETWORK, owner, "it");
  const hosts = fieldOf(fieldOf(owner, "network"), "allow");
  for (const [index, host] of Array.isArray(hosts) ? hosts.entries() : []) {
    yield* problemsIn(HOST, host, `network.allow[${index}]`);
  }
}
