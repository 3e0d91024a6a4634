import { randomUUID } from "node:crypto";
import { instantiate } from "./bundles.mjs";
import { createFetch } from "./egress.mjs";

/**
 * `findConnection(tenant, appId)` gives `{ auth, credential, display? }`, where `auth` is the key of an auth method.
 * `send` is the `fetch` that reaches the network.
 */
export function createRunner({ registry, findConnection, send = fetch, log = console.error }) {
  return async function runAction({ tenant, app: id, range, action: key, input }) {
    const opts = { caller: { tenant }, version: range };
    // One immutable app serves the whole run, whatever is deployed meanwhile.
    const app = registry.peekLoaded(id, opts) ?? (await registry.load(id, opts));
    const action = app.actions.get(key)?.definition;
    if (!action) throw new Error(`${id} ${app.manifest.version} has no action "${key}".`);

    const connection = app.auths.length > 0 ? await findConnection(tenant, id) : undefined;
    const ctx = {
      fetch: createFetch({ allowlist: app.netAllowlist, sign: signerOf(app, connection), send }),
      log,
      connection: connection && {
        app: id,
        auth: connection.auth,
        display: structuredClone(connection.display),
      },
      invocation: { invocationId: randomUUID() },
    };
    const defaults = (action.params ?? []).filter((param) => param.default !== undefined);
    const params = { ...Object.fromEntries(defaults.map((param) => [param.key, param.default])), ...input };
    const { actions } = await instantiate(app.code);
    const value = await actions.findLast((each) => each.key === key).execute(structuredClone(params), ctx);
    return { version: app.manifest.version, value };
  };
}

/** Only `sign` is given the credential, in a module of its own, with no network and no log. */
function signerOf(app, connection) {
  const method = app.auths.find(({ auth }) => auth.key === connection?.auth);
  if (!method && app.auths.length > 0) {
    throw new Error(`The tenant has no connection for an auth method of ${app.manifest.id}.`);
  }
  if (!method?.hooks.has("sign")) return async (request) => request;
  const ctx = { fetch: () => Promise.reject(new Error("sign has no network.")), log() {} };
  return async (request) => {
    const { auth } = await instantiate(app.code);
    const credential = structuredClone(connection.credential);
    return auth.find(({ key }) => key === connection.auth).sign({ request, credential }, ctx);
  };
}
