import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createRegistry } from "../../src/index.ts";
import { appVersion } from "../../src/testing/fixtures.ts";
import { now } from "./history.ts";

const OWNER = { tenant: "packs" };
const SCOPE = { caller: OWNER };
const ALWAYS = ["a", "b", "c"];
/** The pack lists it under every second number, so releases add and retire it. */
const SOMETIMES = "d";
const listsAll = (number) => Number(number.split(".")[1]) % 2 === 0;

function writeSources() {
  const root = mkdtempSync(join(tmpdir(), "hotshelf-packs-"));
  return [ALWAYS, [...ALWAYS, SOMETIMES]].map((names) => {
    const dir = join(root, String(names.length));
    for (const name of names) mkdirSync(join(dir, name), { recursive: true });
    const pack = { kind: "pack", manifestVersion: "1", name: "shop", apps: names.map((path) => ({ path })) };
    writeFileSync(join(dir, "w6w-pack.json"), JSON.stringify(pack));
    return dir;
  });
}

/** Deploys and rollbacks of one pack. The key "pack" has the version that all its apps share. */
export function releaseTraffic({ store, record, slot, boundMs, random }) {
  const sources = writeSources();
  let number;
  async function loadAppFn(dir) {
    const { manifest } = appVersion(`com.packs.${basename(dir)}`, number);
    return { manifest, actions: new Map(), auths: [] };
  }
  const registry = createRegistry({ store, loadAppFn, sources: { ownersMayUseLocal: true } });

  function deploy() {
    number = `1.${Math.round(now() * 1000)}.${slot}`;
    const source = sources[Number(listsAll(number))];
    return record({ name: "deploy", writes: { pack: number } }, async () => ({
      foundItself: !(await registry.deploy(source, { owner: OWNER })).id,
    }));
  }

  async function rollback() {
    const start = now();
    const [release] = (await registry.releases({ limit: 1 }, SCOPE).catch(() => ({ items: [] }))).items;
    if (!release) return;
    const writes = { pack: release.changes.find(({ id }) => id.endsWith(".a")).from ?? null };
    await record(
      { name: "rollback", start, writes, byNumber: true },
      async () => void (await registry.rollback(release.id, SCOPE)),
    );
  }

  const read = () =>
    record({ name: "list of a pack", boundMs }, async () => {
      const { items, total } = await registry.listSummaries({ q: "com.packs.", counts: true }, SCOPE);
      const versions = items.map(({ version }) => version);
      const due = versions.length === 0 ? 0 : ALWAYS.length + Number(listsAll(versions[0]));
      return { saw: { pack: versions[0] ?? null }, parts: [versions, [due, items.length, total]] };
    });

  return {
    read,
    /** One at a time, since `number` is shared. */
    async write() {
      await random.pick([deploy, deploy, rollback])();
      await read();
      await sleep(random.below(200));
    },
  };
}
