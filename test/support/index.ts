// Nothing here imports vitest, so the benchmarks and the fault runner use it too.
export { type NodeProcess, repositoryRoot, runNode, startNode } from "./child.ts";
export { type FaultProxy, startProxy } from "./proxy.ts";
export { freePort, type RedisServer, startRedis } from "./redis-server.ts";
export { redisUrl, uniqueNamespace } from "./shared-redis.ts";
