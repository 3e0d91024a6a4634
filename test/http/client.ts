import { createApi } from "../../src/http/index.ts";
import { createRegistry, MemoryDataStore } from "../../src/index.ts";
import { ACME, ANN, GLOBEX } from "../../src/testing/fixtures.ts";

const PRINCIPALS = new Map(
  Object.entries({
    admin: { write: true },
    reader: {},
    operator: { unscoped: true, write: true },
    acme: { caller: ACME, write: true },
    ann: { caller: ANN, write: true },
    globex: { caller: GLOBEX, write: true },
  }),
);

/** An API whose bearer tokens are the names above. `call` takes a line such as "GET /apps". */
export function setUp({ store = new MemoryDataStore(), hooks = {}, ...options } = {}) {
  const registry = createRegistry({ store, ...hooks });
  const logged = [];
  const api = createApi({
    registry,
    store,
    authenticate: async ({ headers }) =>
      PRINCIPALS.get(headers.get("authorization")?.slice("Bearer ".length)),
    onError: (error) => logged.push(error),
    ...options,
  });

  function send(line, { as = "admin", json, headers, ...init } = {}) {
    const [method, path] = line.split(" ");
    return api.fetch(
      new Request(`http://localhost${path}`, {
        method,
        headers: { authorization: `Bearer ${as}`, ...headers },
        body: json && JSON.stringify(json),
        ...init,
      }),
    );
  }

  async function call(line, init) {
    const response = await send(line, init);
    const text = await response.text();
    return { status: response.status, headers: response.headers, text, body: text && JSON.parse(text) };
  }

  return {
    store,
    registry,
    logged,
    health: api.health,
    metrics: api.metrics,
    send,
    call,
    ids: async (path, init) => (await call(`GET ${path}`, init)).body.apps.map(({ id }) => id),
    /** For example "404 unknown_app". */
    async refusal(line, init) {
      const { status, body } = await call(line, init);
      return `${status} ${body.error?.code}`;
    },
  };
}
