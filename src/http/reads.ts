// The GET routes about one app.
import type { HonoRequest } from "hono";
import { LRUCache } from "lru-cache";
import { refused } from "../apps/model/errors.ts";
import { Gate, paced } from "../core/gate.ts";
import { BODIES_UNDER_WAY, ownCopy, REPLY_CACHE_BYTES } from "../core/memory.ts";
import type { AppVersion, ReadOpts, RegisteredApp, Registry } from "../index.ts";
import { type Encoded, encode, MAX_WHOLE_BYTES, remembering } from "./encoded.ts";
import { APP_PARAMETERS, parseQueryString, readOptsOf } from "./query-string.ts";
import { readReply } from "./replies.ts";
import { appDetail, hidesPath, versionInFull, withoutPath } from "./shapes.ts";
import type { Route } from "./types.ts";

/** More would only queue up on the way to Redis. */
const MAX_LANES = 64;
const PATH_ENTRY_BYTES = 100;

/** Gives the encoder for a reader from whom a path on the disk is hidden, or for one who sees it. */
function encodersOf<T extends object>(shapeOf: (result: T) => { sourceRef: string }) {
  const whole = remembering(shapeOf);
  const censored = remembering((result: T) => withoutPath(shapeOf(result)));
  return (opts: ReadOpts, app: RegisteredApp) => (hidesPath(opts, app) ? censored : whole);
}

const detailEncoder = encodersOf(appDetail);
const versionEncoder = encodersOf(versionInFull);
const encodeAuths = remembering(({ auth }: AppVersion) => ({ auths: auth }));
const encodeTriggers = remembering(({ triggers = [] }: AppVersion) => ({ triggers }));

/** Reads what else the route needs, and leaves the encoding for later. */
type Answer = (app: RegisteredApp, opts: ReadOpts, req: HonoRequest) => Encoding | Promise<Encoding>;
type Encoding = () => Encoded;

export function readRoutes(registry: Registry): Record<string, Route> {
  const gate = new Gate(Math.min(BODIES_UNDER_WAY, MAX_LANES));
  /** The paths whose last reply was small. They skip the gate, so that a warm read waits for nobody. */
  const lightPaths = new LRUCache<string, true>({
    maxSize: Math.ceil(REPLY_CACHE_BYTES / 8),
    sizeCalculation: (_, path) => PATH_ENTRY_BYTES + path.length,
  });

  async function read(answer: Answer, opts: ReadOpts, req: HonoRequest): Promise<Encoding> {
    const id = req.param("id") as string;
    const app = await registry.get(id, opts);
    if (!app) throw refused("unknown_app", id);
    return answer(app, opts, req);
  }

  function aboutApp(answer: Answer): Route {
    return async ({ req }, scope) => {
      const opts = readOptsOf(scope, parseQueryString(APP_PARAMETERS, req.url));
      const readInTurn = () => gate.pass(async () => paced(await read(answer, opts, req)), req.raw);
      const isLight = lightPaths.get(req.path);
      const encoded = isLight ? (await read(answer, opts, req))() : await readInTurn();
      if (encoded.length > MAX_WHOLE_BYTES) lightPaths.delete(req.path);
      else if (!isLight) lightPaths.set(ownCopy(req.path), true);
      return readReply(req.raw, encoded, readInTurn);
    };
  }

  return {
    "/apps/:id": aboutApp((app, opts) => () => detailEncoder(opts, app)(app)),
    "/apps/:id/auths": aboutApp((app) => () => encodeAuths(app.latest)),
    "/apps/:id/triggers": aboutApp((app) => () => encodeTriggers(app.latest)),
    "/apps/:id/versions": aboutApp(async (app, opts) => {
      const all = await registry.listVersionSummaries(app.id, opts);
      if (all.length === 0) throw refused("unknown_app", app.id);
      const versions = hidesPath(opts, app) ? all.map(withoutPath) : all;
      return () => encode({ latest: app.latest.version, versions });
    }),
    "/apps/:id/versions/:version": aboutApp(async (app, opts, req) => {
      const wanted = req.param("version") as string;
      const version = await registry.resolve(app.id, wanted, opts);
      if (!version) throw refused("unknown_version", app.id, wanted);
      const encodeVersion = versionEncoder(opts, app);
      return () => encodeVersion(version);
    }),
  };
}
