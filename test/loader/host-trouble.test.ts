import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { createRegistry } from "../../src/index.ts";
import { listen, tarEntry } from "./archives.ts";
import { appFiles, folderWith, packFiles } from "./folders.ts";
import { startHost } from "./host.ts";

const HOST_TROUBLE = { code: "unavailable", retryable: true };
const PAST_THE_LIMIT_MS = 6500;

/** A host that has registered an app, and so has a worker and a bundler. */
async function warmHost(env) {
  const host = startHost(env);
  const app = folderWith(appFiles());
  expect(await host.install(app)).toBe("ok");
  return { ...host, app, bundler: host.bundlers()[0] };
}

const limitFiles = ({ pid }) => execFileSync("prlimit", [`--pid=${pid}`, "--nofile=100"]);

test("an app registers after the idle bundler is killed, and when it is killed in a build", async () => {
  const host = await warmHost();
  process.kill(host.bundler, "SIGKILL");
  await expect.poll(host.bundlers).toEqual([]);
  expect(await host.install(host.app)).toBe("ok");

  const [next] = host.bundlers();
  process.kill(next, "SIGSTOP");
  const installing = host.install(host.app);
  await setTimeout(200);
  process.kill(next, "SIGKILL");
  expect(await installing).toBe("ok");
});

test("an abort ends the bundler of a build, and leaves no dead process", async () => {
  const host = await warmHost();
  process.kill(host.bundler, "SIGSTOP");
  await host.run(`createRegistry().register("${host.app}", { signal: AbortSignal.timeout(200) })`);
  await expect.poll(host.bundlers).toEqual([]);
});

test("time that the host lost is not the app's: paused, throttled, or with its bundler paused", async () => {
  const slowApp = folderWith(appFiles("for (let i = 0; i < 2e7; i++); export default {};"));
  async function installWhile(whom, stoppedMs) {
    const host = await warmHost();
    if (whom === "bundler") process.kill(host.bundler, "SIGSTOP");
    const installing = host.install(slowApp);
    await setTimeout(150);
    for (let lostMs = 0; lostMs < PAST_THE_LIMIT_MS; lostMs += stoppedMs) {
      process.kill(host[whom], "SIGSTOP");
      await setTimeout(stoppedMs);
      process.kill(host[whom], "SIGCONT");
      await setTimeout(5);
    }
    return installing;
  }
  const outcomes = await Promise.all([
    installWhile("pid", PAST_THE_LIMIT_MS),
    installWhile("pid", 250),
    installWhile("bundler", PAST_THE_LIMIT_MS),
  ]);
  expect(outcomes).toEqual(["ok", "ok", "ok"]);
});

test("a lack of file descriptors may be retried, and stops a pack", async () => {
  const host = await warmHost();
  limitFiles(host);
  const pack = folderWith(packFiles([undefined, undefined]));
  await host.run("useUpFiles(0)");
  expect(await host.install(host.app)).toMatchObject(HOST_TROUBLE);
  expect(await host.install(pack)).toMatchObject(HOST_TROUBLE);

  // Enough to read files, but not to start a bundler or a thread.
  process.kill(host.bundler, "SIGKILL");
  await expect.poll(host.bundlers).toEqual([]);
  await host.run("freeFiles(), useUpFiles(1)");
  expect(await host.install(pack)).toMatchObject({
    ...HOST_TROUBLE,
    message: expect.stringContaining("entry 1 of 2"),
  });

  await host.run("freeFiles()");
  expect(await host.install(pack)).toBe("ok");
});

test("a download that cannot be written may be retried", async () => {
  const files = Object.entries(appFiles()).map(([name, content]) =>
    tarEntry({ path: `top/${name}`, text: typeof content === "string" ? content : JSON.stringify(content) }),
  );
  const archive = gzipSync(Buffer.concat([...files, Buffer.alloc(1024)]));
  const TMPDIR = folderWith({});
  const HOTSHELF_GITLAB_URL = await listen((_, response) => response.end(archive));
  const host = startHost({ TMPDIR, HOTSHELF_GITLAB_URL });
  const install = () => host.install("gitlab:acme/apps");
  limitFiles(host);
  async function installWithSpareFiles(spare) {
    await host.run(`useUpFiles(${spare})`);
    const outcome = await install();
    await host.run("freeFiles()");
    expect(outcome).toMatchObject(HOST_TROUBLE);
    return outcome.message;
  }
  expect(await installWithSpareFiles(0)).toContain("connect");
  // The socket takes the last one, so the unpacker cannot be loaded.
  await installWithSpareFiles(1);
  expect(await install()).toBe("ok");
  // The socket is still open.
  expect(await installWithSpareFiles(0)).toContain(TMPDIR);
  expect(readdirSync(TMPDIR)).toEqual([]);
});

test("a host's own loader that meets an I/O error does not blame the app", async () => {
  const loadAppFn = () => Promise.reject(Object.assign(new Error("i/o error"), { code: "EIO" }));
  await expect(createRegistry({ loadAppFn }).register(folderWith({}))).rejects.toMatchObject(HOST_TROUBLE);
});
