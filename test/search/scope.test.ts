import { describe, expect, it } from "vitest";
import { ACME, ANN, GLOBEX } from "../../src/testing/fixtures.ts";
import { STORES } from "../apps/support/stores.ts";
import { idOf, manyActions, setUp } from "./support.ts";

const BOB = { tenant: "acme", subject: "bob" };

describe.each(STORES)("on %s", (_, replicas) => {
  it("isolated: every viewer finds exactly the apps that it can list", async () => {
    const [store] = await replicas();
    const { put, search, registry } = setUp({ store });
    for (const [index, owner] of [undefined, ACME, ANN, BOB, GLOBEX].entries())
      for (const visibility of ["public", "unlisted", "private"])
        await put(`${visibility}${index}`, { owner, displayName: "Widget", classification: { visibility } });
    await registry.setVisibility(idOf("private0"), "public");
    await registry.setVisibility(idOf("public1"), "private", { caller: ACME });

    const policies = [
      undefined,
      { blocked: [idOf("public0"), idOf("public2")] },
      { allowOnly: [idOf("private0")] },
    ];
    for (const scope of [{}, { caller: ACME }, { caller: ANN }, { caller: GLOBEX }, { unscoped: true }])
      for (const policy of policies) {
        const opts = { ...scope, policy };
        const idsOf = ({ items }) => items.map(({ id }) => id).sort();
        expect(idsOf(await search.find("widget", opts))).toEqual(idsOf(await registry.list({}, opts)));
      }
  });
});

it("isolated: no score moves with the apps of another tenant or user", async () => {
  const { put, search } = setUp();
  await put("shared", { actions: { send: "Send Invoice" } });
  await put("own", { owner: ACME, actions: { pay: "Pay Invoice" } });
  await put("mine", { owner: ANN, actions: { file: "File Invoice" } });
  const ask = () =>
    Promise.all(
      [undefined, ACME, ANN].flatMap((caller) =>
        ["invoice", "invoce", "pay day"].map((text) => search.find(text, { caller })),
      ),
    );
  const before = await ask();
  expect(before[6].items).toHaveLength(3);

  for (const [name, owner] of Object.entries({ rival: GLOBEX, colleague: BOB })) {
    await put(name, { owner, displayName: "Invoce Payday", actions: manyActions(50, "invoice ") });
    await search.find("invoice", { caller: owner });
  }
  await search.find("invoice", { unscoped: true });
  expect(await ask()).toStrictEqual(before);
});

it("a policy that hides the best hits still leaves a full result", async () => {
  const { put, names } = setUp();
  await put("best", { displayName: "Count", actions: manyActions(60) });
  await put("worst", { description: "It can count, among many other things." });
  expect(await names("count", { limit: 1, policy: { blocked: [idOf("best")] } })).toEqual(["worst"]);
});

it("isolated: an id that passes to another tenant leaves the first one's results", async () => {
  const { put, names, registry } = setUp();
  await put("moved", { owner: ACME, displayName: "Anvil" });
  expect(await names("anvil", { caller: ACME })).toEqual(["moved"]);
  await registry.unregister(idOf("moved"), { allVersions: true, caller: ACME });
  await put("moved", { owner: GLOBEX, displayName: "Globe" });
  expect(await names("anvil globe", { caller: ACME })).toEqual([]);
  expect(await names("anvil", { caller: GLOBEX })).toEqual([]);
});
