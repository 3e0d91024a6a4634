import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { createRegistry } from "../../src/index.ts";
import { Turns } from "../../src/loader/turns.ts";
import { appFiles, folderWith, packFiles } from "./folders.ts";

test("tenants take turns, and a task that is aborted while it waits never starts", async () => {
  const turns = new Turns((_, all) => all < 1);
  const started = [];
  const run = (name, signal) => turns.run({ tenant: name[0], signal }, async () => started.push(name));
  const stopping = new AbortController();
  const dropped = [run("a1"), run("a2", stopping.signal)][1].catch((reason) => reason);
  const rest = ["a3", "a4", "a5", "b1", "b2", "c1"].map((name) => run(name));
  stopping.abort("stop");
  await Promise.all(rest);
  expect(await dropped).toBe("stop");
  expect(started).toEqual(["a1", "a3", "b1", "c1", "a4", "b2", "a5"]);
});

test.each([
  ["in their own code", "for (;;);"],
  ["inside a built-in function", "Array.prototype.indexOf.call({ length: 2 ** 50 }, 1);"],
])("a tenant's apps that loop %s hold up no other tenant, and stop on an abort", async (_, loop) => {
  const registry = createRegistry({ sources: { ownersMayUseLocal: true } });
  const pack = folderWith(packFiles(Array(8).fill(loop)));
  const app = folderWith(appFiles());
  // A loop that it had to wait for would take longer than this.
  const registerSoon = (tenant) =>
    registry.register(app, { owner: { tenant }, signal: AbortSignal.timeout(4000) });
  const stopping = new AbortController();
  const finished = [];
  const packs = ["ann", "bob", "cy", "di", "ed", "flo", "gus", "hal"].map((subject) =>
    registry
      .registerPack(pack, {
        owner: { tenant: "acme", subject },
        signal: stopping.signal,
        onProgress: ({ entry }) => finished.push(entry),
      })
      .catch((reason) => reason),
  );
  await setTimeout(500);
  await registerSoon("globex");
  expect(finished).toEqual([]);

  stopping.abort("stop");
  expect(new Set(await Promise.all(packs))).toEqual(new Set(["stop"]));
  await registry.unregister("com.acme.demo", { allVersions: true, unscoped: true });
  await registerSoon("acme");
});
