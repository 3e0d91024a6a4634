import { expect, it, onTestFinished } from "vitest";
import { until } from "../faults/fleet.ts";
import { ask, untilReplicated } from "../faults/pair.ts";
import { startRedis } from "../support/index.ts";
import { client, expectBothRegistriesWork, expectGuaranteesHold, replicated } from "./support.ts";

const NAME = "registry";

async function startSentinel(primary) {
  const config = `sentinel monitor ${NAME} 127.0.0.1 ${primary.port} 2
sentinel down-after-milliseconds ${NAME} 1000
sentinel failover-timeout ${NAME} 3000
`;
  const sentinel = await startRedis({ config, args: ["--sentinel"] });
  onTestFinished(sentinel.stop);
  await until("the sentinel knows the others", async () =>
    /slaves=2,sentinels=3/.test(await ask(sentinel, "INFO", "sentinel")),
  );
  return sentinel;
}

it("Sentinel: no acknowledged write is lost when the primary and a sentinel die under load", async () => {
  const { primary, standbys } = await replicated(2);
  const sentinels = await Promise.all([1, 2, 3].map(() => startSentinel(primary)));
  const sentinel = { name: NAME, sentinels: sentinels.map(({ port }) => ({ host: "127.0.0.1", port })) };
  await expectBothRegistriesWork({ client: client(sentinel), namespace: "quiet" });

  await expectGuaranteesHold({ sentinel }, async (fleet) => {
    await fleet.rewind({ kind: "failover" }, async () => {
      await fleet.recovered();
      await primary.kill();
      await fleet.recovered();
    });
    const [, port] = await ask(sentinels[1], "SENTINEL", "GET-MASTER-ADDR-BY-NAME", NAME);
    const promoted = standbys.find((each) => each.port === Number(port));
    await untilReplicated(promoted);
    await sentinels[0].kill();
    expect(await ask(promoted, "CLIENT", "KILL", "TYPE", "normal")).toBeGreaterThan(0);
  });
}, 120_000);
