import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { APP, OTHER, put, putMany, putVersions } from "../../src/testing/fixtures.ts";
import { temporaryFolder, writeApp } from "../apps/support/folders.ts";
import { serveArchive, setUp } from "./command.ts";

it("a pack is downloaded once and seen by watch, and a second run changes nothing", async () => {
  const { requests, env } = await serveArchive();
  const TMPDIR = temporaryFolder();
  const { start, run } = setUp({ env: { ...env, TMPDIR } });
  const watcher = start("watch --json");
  await once(watcher.child.stderr, "data");

  const first = await run("register github:example/apps");
  expect(first).toMatchObject({ code: 0, stderr: "" });
  expect(first.stdout).toContain("3 registered, 0 unchanged, 0 failed");
  expect(requests).toHaveLength(1);
  expect(JSON.parse(await watcher.nextLine())).toEqual({ type: "registered", id: "com.example.hello" });
  expect((await run("register github:example/apps")).stdout).toContain("0 registered, 3 unchanged");
  expect(readdirSync(TMPDIR)).toEqual([]);

  watcher.child.kill("SIGINT");
  const { code, stdout } = await watcher.exited;
  expect([code, stdout.trim().split("\n").length]).toEqual([0, 3]);
});

it("Ctrl-C during a download removes what was unpacked", async () => {
  const TMPDIR = temporaryFolder();
  const { env } = await serveArchive();
  const { child, exited } = setUp({ env: { ...env, TMPDIR } }).start("register github:example/stalled");
  await expect.poll(() => readdirSync(TMPDIR, { recursive: true }).join()).toContain("package.json");
  child.kill("SIGINT");
  expect(await exited).toMatchObject({ code: 130, stderr: "" });
  expect(readdirSync(TMPDIR)).toEqual([]);
});

it.each([
  [true, 0],
  [false, 1],
])("a failed pack entry with optional: %s gives exit code %i", async (optional, code) => {
  const dir = temporaryFolder();
  writeApp({}, join(dir, "good"));
  const apps = [{ path: "./missing", optional }, { path: "./good" }];
  writeFileSync(
    join(dir, "w6w-pack.json"),
    JSON.stringify({ kind: "pack", manifestVersion: "1", name: "p", apps }),
  );
  const { run } = setUp();
  expect(await run(["register", dir])).toMatchObject({ code, stderr: expect.stringContaining("./missing") });
  const asJson = await run(["register", dir, "--json"]);
  expect([asJson.code, JSON.parse(asJson.stdout)]).toMatchObject([code, { registered: 1, failed: 1 }]);
});

it("a terminal gets a progress bar, which is erased at the end", async () => {
  const { stderr } = await setUp().run("register examples/apps --path ./hello --path ./notes", {
    terminal: true,
  });
  expect(stderr).toMatch(/\[#+-+\] 1\/2.*\[#+\] 2\/2/s);
  expect(stderr.endsWith("\r\x1b[K")).toBe(true);
});

it("an app is registered, refreshed, rolled back, deprecated and removed", async () => {
  const { json, run } = setUp();
  const dir = writeApp();
  expect((await run(["register", dir])).stdout).toBe(`Registered ${APP} 1.0.0.\n`);
  writeApp({ reply: "other" }, dir);
  expect((await run(["register", dir])).stdout).toContain("hotshelf deploy");
  expect(await json(`refresh ${APP} --bump minor`)).toMatchObject({
    bumped: true,
    version: { version: "1.1.0" },
  });
  writeApp({ version: "2.0.0" }, dir);
  expect((await run(["register", dir, "--no-promote"])).stdout).toContain("2.0.0, not as the latest");

  await json(`set-latest ${APP} 1.0.0`);
  expect((await run(`versions ${APP}`)).stdout).toMatch(/^2\.0\.0 .*\n1\.1\.0 .*\n1\.0\.0 \(latest\)/m);
  expect((await json(`get ${APP} --version ~1.1`)).version).toBe("1.1.0");

  await json(`lifecycle ${APP} --maturity deprecated --successor ${OTHER}`);
  expect(await json(`lifecycle ${APP} --successor none`)).toEqual({ maturity: "deprecated" });
  expect((await run(`get ${APP}`)).stdout).toMatch(/^Maturity +deprecated$/m);
  expect(await json(`unregister ${APP} --version 2.0.0`)).toEqual({ removed: 1 });
  expect(await json(`unregister ${APP} --all-versions`)).toEqual({ removed: 2 });
});

it("removing all versions on a terminal takes a yes", async () => {
  const { run, openStore } = setUp();
  const store = await openStore();
  await putVersions(store, "1.0.0", "2.0.0");
  const answering = (input) => run(`unregister ${APP} --all-versions`, { terminal: true, input });
  for (const input of ["\n", "no\n", ""]) {
    expect(await answering(input)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("its 2 versions?"),
    });
  }
  expect((await answering("y\n")).stdout).toBe(`Removed 2 versions of ${APP}.\n`);
  await put(store, APP);
  expect(await run(`unregister ${APP} --all-versions -y`, { terminal: true })).toMatchObject({
    code: 0,
    stderr: "",
  });
});

it("isolated: a tenant's app needs --tenant or --unscoped", async () => {
  const { json, run } = setUp();
  await json("register examples/apps/hello --tenant acme --subject ann");
  expect((await json("list")).items).toEqual([]);
  expect((await run("get com.example.hello --tenant acme")).stderr).toContain("[unknown_app]");
  expect((await json("--tenant acme get com.example.hello --subject ann")).owner).toEqual({
    tenant: "acme",
    subject: "ann",
  });
  expect((await run("list --unscoped")).stdout).toMatch(/com\.example\.hello .* acme\/ann$/m);
});

it("list shows a page and names the next, or shows all", async () => {
  const { json, run, openStore } = setUp();
  const store = await openStore();
  await putMany(store, 205);
  const { stdout, stderr } = await run("list --limit 200");
  expect(stdout.trim().split("\n")).toHaveLength(201);
  expect((await json(`list --cursor ${/--cursor (\S+)/.exec(stderr)[1]}`)).items).toHaveLength(5);
  expect(await json("list --sort -name")).toEqual(await store.listLatest({ sort: "-name" }));
  expect(await json("list --summaries")).toEqual(await store.listSummaries());
  expect(new Set((await json("list --all")).items.map(({ id }) => id)).size).toBe(205);
});

it("a reader that closes the pipe ends the command quietly", async () => {
  const { start, openStore } = setUp();
  await putMany(await openStore(), 3);
  const { child, exited } = start("list --all --json");
  child.stdout.destroy();
  expect(await exited).toMatchObject({ code: 0, stderr: "" });
});

it("columns align around wide and combining characters", async () => {
  const { run, openStore } = setUp();
  const store = await openStore();
  await put(store, "a.a", "1.0.0", { displayName: "Cafe\u0301" });
  await put(store, "a.b", "1.0.0", { displayName: "日本語🚀" });
  expect((await run("list")).stdout.split("\n")).toEqual([
    "ID   VERSION  NAME      MATURITY  VISIBILITY",
    "a.a  1.0.0    Cafe\u0301      stable    public",
    "a.b  1.0.0    日本語🚀  stable    public",
    "",
  ]);
});

it("an app's text cannot drive the terminal, and survives in JSON", async () => {
  const { run, openStore } = setUp();
  const text = "a\x1b[2J\x9b1m\x07\r\nb\u202e";
  await put(await openStore(), APP, "1.0.0", { displayName: text, description: text });
  for (const line of ["list", `get ${APP}`, "list --json", `get ${APP} --json`]) {
    const { stdout } = await run(line);
    expect(stdout).toContain("a\\u001b[2J\\u009b");
    expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  }
  expect(JSON.parse((await run(`get ${APP} --json`)).stdout).latest.manifest.displayName).toBe(text);
});
