import assert from "node:assert/strict";
import { runNode } from "../../test/support/child.ts";
import { type Context, slower } from "../harness/context.ts";
import { elapsedMs } from "../harness/race.ts";
import { MANY_APPS } from "../harness/results.ts";

export async function run(context: Context): Promise<void> {
  const { catalog, namespace, random, settings } = context;
  const timeGet = (from: string, expected: RegExp) =>
    elapsedMs(async () => {
      const { id } = random.pick(catalog.cards);
      const args = ["dist/cli/main.js", "get", id, "--json", "--namespace", from];
      const { stdout, stderr } = await runNode(args, { env: { REDIS_URL: settings.url } });
      assert.match(stdout + stderr, expected);
    });

  await context.case("hotshelf get", (name) =>
    context.compareOneOffs(
      name,
      [
        { name: "this registry", once: () => timeGet(namespace, /"digest"/) },
        {
          name: "an empty registry",
          once: () => timeGet(`${namespace}-empty`, /unknown_app/),
          versus: slower(1.5, MANY_APPS),
        },
      ],
      settings.effort.rounds,
    ),
  );
}
