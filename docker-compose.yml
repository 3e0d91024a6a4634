# docker compose up -d --wait                       one Redis at redis://127.0.0.1:6379
# docker compose --profile sentinel up -d --wait    that, and a Sentinel set named "hotshelf":
#                                                   Redis on 6380-6382, sentinels on 26379-26381
#
# A sentinel hands its clients the primary's own address, so the set shares the host's network and
# binds to its loopback. Docker Desktop needs host networking turned on for that.

name: hotshelf

x-redis: &redis
  image: redis:8-alpine
  restart: unless-stopped
  healthcheck:
    test: ["CMD-SHELL", "redis-cli -p $${PORT:-6379} ping | grep -q PONG"]
    interval: 2s
    timeout: 2s
    retries: 30

x-set: &set
  <<: *redis
  profiles: [sentinel]
  network_mode: host
  user: redis

# Each node writes its configuration once. Redis keeps it current, so roles survive a restart.
x-node: &node
  <<: *set
  command:
    - sh
    - -ec
    - |
      [ -f redis.conf ] || {
        echo "bind 127.0.0.1"
        echo "port $$PORT"
        echo "appendonly yes"
        echo "maxmemory-policy noeviction"
        [ "$$PORT" = 6380 ] || echo "replicaof 127.0.0.1 6380"
      } > redis.conf
      exec redis-server ./redis.conf

x-sentinel: &sentinel
  <<: *set
  depends_on:
    primary: { condition: service_healthy }
  command:
    - sh
    - -ec
    - |
      [ -f sentinel.conf ] || {
        echo "bind 127.0.0.1"
        echo "port $$PORT"
        echo "sentinel monitor hotshelf 127.0.0.1 6380 2"
        echo "sentinel down-after-milliseconds hotshelf 5000"
        echo "sentinel failover-timeout hotshelf 30000"
      } > sentinel.conf
      exec redis-server ./sentinel.conf --sentinel

services:
  redis:
    <<: *redis
    command: redis-server --appendonly yes --maxmemory-policy noeviction
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]

  primary: { <<: *node, environment: { PORT: 6380 }, volumes: ["primary:/data"] }
  replica-1: { <<: *node, environment: { PORT: 6381 }, volumes: ["replica-1:/data"] }
  replica-2: { <<: *node, environment: { PORT: 6382 }, volumes: ["replica-2:/data"] }
  sentinel-1: { <<: *sentinel, environment: { PORT: 26379 }, volumes: ["sentinel-1:/data"] }
  sentinel-2: { <<: *sentinel, environment: { PORT: 26380 }, volumes: ["sentinel-2:/data"] }
  sentinel-3: { <<: *sentinel, environment: { PORT: 26381 }, volumes: ["sentinel-3:/data"] }

volumes:
  redis:
  primary:
  replica-1:
  replica-2:
  sentinel-1:
  sentinel-2:
  sentinel-3:
