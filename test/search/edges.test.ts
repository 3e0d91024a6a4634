import { expect, it } from "vitest";
import { ACME } from "../../src/testing/fixtures.ts";
import { setUp as setUpCommand } from "../cli/command.ts";
import { setUp as setUpApi } from "../http/client.ts";
import { putApp } from "./support.ts";

async function fill(store) {
  await putApp(store, "slack", { displayName: "Slack", actions: { post: "Post \u001b[2JMessage" } });
  await putApp(store, "own", { owner: ACME, displayName: "Slack Bridge", categories: ["crm"] });
}

it("GET /search answers in the principal's scope", async () => {
  const { store, call, refusal } = setUpApi();
  await fill(store);
  const titles = async (query, as) =>
    (await call(`GET /search?${query}`, { as })).body.items.map(({ title }) => title);
  expect(await titles("q=slak&kind=app", "globex")).toEqual(["Slack"]);
  expect(await titles("q=slak&category=crm&fresh=true", "ann")).toEqual(["Slack Bridge"]);
  expect(await titles("q=slak&limit=2&kind=", "ann")).toHaveLength(2);
  expect(await titles("q=", "ann")).toEqual([]);
  expect(await refusal("GET /search?q=slack", { as: "nobody" })).toBe("401 unauthorized");
  for (const query of ["text=slack", "q=a&kind=all", "q=a&limit=x", "q=a&limit=201", "q=a&unscoped=true"])
    expect(await refusal(`GET /search?${query}`)).toBe("400 invalid_query");
});

it("hotshelf search prints a table or JSON, in its scope", async () => {
  const { openStore, run, json } = setUpCommand();
  await fill(await openStore());
  const [table, own, none] = await Promise.all([
    run("search post to slak --limit 1"),
    json("search bridge --tenant acme --kind app"),
    run("search bridge"),
  ]);
  expect(table.stdout).toBe(
    "ID                 ACTION  TITLE\ncom.example.slack  post    Post \\u001b[2JMessage\n",
  );
  expect(own).toEqual({
    items: [{ id: "com.example.own", title: "Slack Bridge", score: expect.any(Number) }],
  });
  expect(none).toEqual({ code: 0, stdout: "", stderr: "Nothing matches.\n" });
});
