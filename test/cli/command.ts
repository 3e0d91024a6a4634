import { once } from "node:events";
import { createServer } from "node:http";
import { create } from "tar";
import { onTestFinished } from "vitest";
import { RedisDataStore } from "../../src/redis/index.ts";
import { redisUrl, repositoryRoot, startNode, uniqueNamespace } from "../support/index.ts";

const AS_IF_ON_A_TERMINAL = "data:text/javascript,process.stdin.isTTY = process.stderr.isTTY = true";

/** The built command, on a namespace of its own. Arguments come as one line, or as an array. */
export function setUp({ url = redisUrl(), env = {} } = {}) {
  const namespace = uniqueNamespace();

  function start(line, { terminal = false } = {}) {
    const args = typeof line === "string" ? line.split(" ") : line;
    const node = terminal ? ["--import", AS_IF_ON_A_TERMINAL] : [];
    const started = startNode([...node, "dist/cli/main.js", "--namespace", namespace, ...args], {
      env: { REDIS_URL: url, HOTSHELF_TOKEN: "", TERM: "xterm", ...env },
    });
    onTestFinished(() => void started.child.kill("SIGKILL"));
    return started;
  }

  function run(line, { input = "", ...options } = {}) {
    const { child, exited } = start(line, options);
    child.stdin.end(input);
    return exited;
  }

  return {
    namespace,
    start,
    run,
    async json(line) {
      const { code, stdout, stderr } = await run(`${line} --json`);
      if (code !== 0) throw new Error(`Exit code ${code}: ${stderr}`);
      return JSON.parse(stdout);
    },
    async openStore() {
      const store = await RedisDataStore.connect({ url, namespace, cache: false });
      onTestFinished(() => store.close());
      return store;
    },
  };
}

/** Serves examples/apps as every GitHub repository. One named "stalled" never ends. */
export async function serveArchive() {
  const archive = await create({ gzip: true, cwd: `${repositoryRoot}/examples` }, ["apps"]).concat();
  const requests = [];
  const server = createServer(({ url }, response) => {
    requests.push(url);
    if (url.includes("stalled")) response.write(archive.subarray(0, -20));
    else response.end(archive);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { requests, env: { HOTSHELF_GITHUB_CODELOAD_URL: url, HOTSHELF_GITHUB_API_URL: "" } };
}
