import { groupBy } from "../../core/group-by.ts";
import { decodeRelease, NUMBER_DIGITS, releaseMembers } from "../format/history.ts";
import type { Finding } from "../repair.ts";
import type { WriteOnce } from "../transport/write-once.ts";
import { Mending } from "./mending.ts";
import { noTraces, type Tracer } from "./traces.ts";

/** A release's places in the lists come from its record, which nothing can make again. */
export async function examineReleases(tracer: Tracer, writes: WriteOnce): Promise<Finding[]> {
  const members = new Set<string>();
  for await (const [member] of tracer.scan("history", "[rs]*")) members.add(member);
  const listed = groupBy(members, (member) => [member.slice(-NUMBER_DIGITS)]);
  const scopes = new Map<string, string | undefined>();
  for await (const [field, stored] of tracer.scan("releases", "[0-9]*"))
    scopes.set(field, (await decodeRelease(Number(field), stored))?.scope);

  return [...new Set([...listed.keys(), ...scopes.keys()])].sort().flatMap((field) => {
    const scope = scopes.get(field);
    const name = `release ${Number(field)}`;
    const mending = new Mending("", noTraces());
    const mend = () => mending.write(writes, { scope: "" }, "");
    if (scope === undefined) {
      mending.delete("releases", field);
      for (const member of listed.get(field) ?? []) mending.delete("history", member);
      return {
        problems: [`The record of ${name} is missing or damaged.`],
        losses: [`The way back from ${name}. Its apps stay as they are.`],
        mend,
      };
    }
    const lacking = releaseMembers(field, scope).filter((member) => !members.has(member));
    for (const member of lacking) mending.add("history", member);
    return lacking.length === 0
      ? []
      : { problems: [`The ${name} is missing from the lists of releases.`], losses: [], mend };
  });
}
