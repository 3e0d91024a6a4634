import { userInfo } from "node:os";
import { join } from "node:path";
import { expect, it } from "vitest";
import { temporaryFolder, writeApp } from "../apps/support/folders.ts";
import { writePack } from "../releases/packs.ts";
import { setUp } from "./command.ts";

const RISKY = { a: { network: { allow: ["evil\u001b[2J.test"] } }, c: {} };

it("plan shows the changes, then the risks by app, and deploy, releases, history and rollback follow", async () => {
  const { run, json } = setUp();
  await run(`deploy ${writePack({ a: {}, b: {} })}`);
  const source = writePack(RISKY);
  const { code, stdout } = await run(`plan ${source} --strict`);
  const digest = /--expect (\w+)/.exec(stdout)[1];
  expect(code).toBe(1);
  expect(stdout).toBe(`Added:
  + com.example.c  1.0.0

Updated:
  ~ com.example.a  1.0.0 → 1.0.0+r2

Retired:
  - com.example.b  1.0.0

Risks:
  com.example.a
    ! it may now reach "evil\\u001b[2j.test"

Plan: 1 added, 1 updated, 1 retired, 0 unchanged; 1 risk.
To deploy exactly this, add --expect ${digest}
`);
  expect(await json(`deploy ${source} --expect ${digest} --note weekly`)).toMatchObject({
    id: 2,
    by: userInfo().username,
    note: "weekly",
  });
  expect((await run("rollback --by ann")).stdout).toContain(
    "Rolled back release 2. Release 3: 1 added, 1 updated, 1 retired",
  );
  expect((await run("releases --limit 1")).stdout).toMatch(/^RELEASE.*\n3 .* ann .* rollback:2\n$/);
  expect((await run("history com.example.a")).stdout).toMatch(
    /updated +com.example.a +1.0.0 → 1.0.0\+r2 +2 .* weekly/,
  );
  await run("withdraw com.example.a 1.0.0+r2 --undo");
  expect((await json("versions com.example.a")).map(({ withdrawn }) => withdrawn)).toEqual([
    undefined,
    undefined,
  ]);
});

it("deploy asks about risks on a terminal, and --strict allows none", async () => {
  const { run, json } = setUp();
  await run(`deploy ${writePack({ a: {} })}`);
  const line = `deploy ${writePack(RISKY)}`;
  expect(await run(`${line} --strict`)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/may now reach.*--strict allows none/s),
  });
  expect(await run(line, { terminal: true, input: "n\n" })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/may now reach.*Deploy\?/s),
  });
  expect((await json("releases")).items).toHaveLength(1);
  expect(await run(line, { terminal: true, input: "y\n" })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Release 2/),
  });
});

it("register fails where only the code has changed, and names deploy", async () => {
  const { run } = setUp();
  await run(`register ${writeApp()}`);
  expect(await run(`register ${writeApp({ reply: "new" })}`)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('"hotshelf deploy"'),
  });
});

it("export and import move a tenant's apps to another namespace, and remove-owner takes them away", async () => {
  const [staging, production] = [setUp(), setUp()];
  const file = join(temporaryFolder(), "apps.gz");
  await staging.run(`deploy ${writeApp()} --tenant acme`);
  expect(await staging.json(`export ${file} --unscoped`)).toEqual({ apps: 1, versions: 1 });
  expect((await production.run(`import ${file} --unscoped --dry-run`)).stdout).toContain("Dry run: 1 added");
  expect(await production.json(`import ${file} --unscoped`)).toMatchObject({ id: 1 });
  expect(await production.json("remove-owner acme")).toEqual({ removed: 1 });
});
