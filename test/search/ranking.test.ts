import { expect, it } from "vitest";
import { createSearch } from "../../src/search/index.ts";
import { ACME, refused } from "../../src/testing/fixtures.ts";
import { manyActions, setUp } from "./support.ts";

async function catalog() {
  const world = setUp();
  await world.put("slack", {
    displayName: "Slack",
    categories: ["communication"],
    actions: { post: "Post Message", archive: "Archive Channel", mute: "Mute Notifications" },
  });
  await world.put("mailchimp", {
    displayName: "Mailchimp",
    categories: ["marketing"],
    keywords: ["newsletter"],
    actions: { send: "Send Email", "subscriber-create": "Create Subscriber", "subscriber-get": "Subscriber" },
  });
  await world.put("books", {
    displayName: "QuickBooks",
    description: "Accounting for small companies.",
    localizations: { fr: { displayName: "Comptabilité" }, ja: { displayName: "会計ソフト" } },
    actions: { bill: "Send Invoice", pay: "Pay Invoice" },
  });
  await world.put("paypal", { description: "A pal." });
  await world.put("outlook", { actions: { mail: "Mail", child: "Mail Child" } });
  await world.put("tasks", { displayName: "To Do" });
  return world;
}

it.each([
  ["a name", "SLACK", "slack"],
  ["a prefix", "mailc", "mailchimp"],
  ["a prefix that is longer than the stem", "notificat", "slack#mute"],
  ["a missing letter", "slak", "slack"],
  ["letters that changed places", "slcak", "slack"],
  ["another word order", "email send", "mailchimp#send"],
  ["plurals and endings", "sending invoices", "books#bill"],
  ["filler words", "how do I post a message to the slack", "slack#post"],
  ["a name made of filler words", "to do", "tasks"],
  ["a name in two words", "mail chimp", "mailchimp"],
  ["a name in two words that are both known", "pay pal", "paypal"],
  ["an identifier", "archiveChannel", "slack#archive"],
  ["another verb", "new subscriber", "mailchimp#subscriber-create"],
  ["a description", "company", "books"],
  ["a category", "marketing", "mailchimp"],
  ["a keyword", "newsletters", "mailchimp"],
  ["a localized name without its accent", "comptabilite", "books"],
  ["a part of a name that has no spaces", "ソフト", "books"],
])("finds by %s", async (_, text, best) => {
  expect((await (await catalog()).names(text))[0]).toBe(best);
});

it("a hit names its app, its action and its title, and the best is first", async () => {
  const { items, ...rest } = await (await catalog()).search.find("slack archive", { limit: 2 });
  expect(rest).toEqual({});
  expect(items).toStrictEqual([
    { id: "com.example.slack", action: "archive", title: "Archive Channel", score: expect.any(Number) },
    { id: "com.example.slack", title: "Slack", score: expect.any(Number) },
  ]);
  expect(items[0].score).toBeGreaterThan(items[1].score);
});

it("kind and category apply before the limit", async () => {
  const { names } = await catalog();
  expect(await names("slack archive", { kind: "app", limit: 1 })).toEqual(["slack"]);
  expect(await names("slack", { kind: "action" })).not.toContain("slack");
  expect(await names("send invoice", { category: "marketing", limit: 1 })).toEqual(["mailchimp#send"]);
});

it("text with no word, or no likeness, finds nothing", async () => {
  const { names } = await catalog();
  for (const text of ["", " .*( ", "zzzzzz", "__proto__ constructor"]) expect(await names(text)).toEqual([]);
});

it("an owner's one small app outranks weaker matches in a large catalog", async () => {
  const { put, names } = setUp();
  await put("large", { actions: { ...manyActions(300), bill: "Billing" } });
  await put("own", { owner: ACME, displayName: "Acme Billing" });
  expect((await names("acme billing", { caller: ACME }))[0]).toBe("own");
});

it("fields that hold no text are passed over, and an action without a title shows its key", async () => {
  const { put, search } = setUp();
  await put("odd", {
    keywords: [{}, 7],
    localizations: { fr: null, de: 3 },
    actions: { "sync-all": { a: 1 } },
  });
  expect((await search.find("sync")).items).toMatchObject([{ action: "sync-all", title: "sync-all" }]);
});

it("bad arguments are refused by name", async () => {
  const { search, registry } = setUp();
  expect(await refused("invalid_query", search.find(7))).toContain("The text to find must be a string");
  await refused("too_large", search.find("x".repeat(256)));
  for (const opts of [{ tenant: "acme" }, { kind: "apps" }, { limit: 0 }, { caller: "acme" }, { policy: [] }])
    expect(await refused("invalid_query", search.find("x", opts))).toContain(Object.keys(opts)[0]);
  await refused("invalid_query", search.find("x", {}, { caller: ACME }));
  expect(() => createSearch({ registry, maxbytes: 1 })).toThrow(/maxbytes/);
  expect(() => createSearch({})).toThrow(/registry must be a Registry/);
});

it("scores depend on what is registered, and not on how it came about", async () => {
  const [plain, worn] = [await catalog(), await catalog()];
  await worn.put("aaa", { displayName: "A name of very many more words than any other has" });
  await worn.names("");
  await worn.registry.unregister("com.example.aaa", { allVersions: true });
  expect(await worn.search.find("slack message")).toEqual(await plain.search.find("slack message"));
});
